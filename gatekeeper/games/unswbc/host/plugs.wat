;; A bot imports the kernel's functions, and the kernel imports the bot's meter. This module breaks
;; the circle: the bot is linked to these stand-ins, and the kernel then fills their table.
(module
  (table (export "table") 3 funcref)

  (func (export "fd_read") (param i32 i32 i32 i32) (result i32)
    (call_indirect (param i32 i32 i32 i32) (result i32)
      (local.get 0) (local.get 1) (local.get 2) (local.get 3) (i32.const 0)))

  (func $write (export "fd_write") (param i32 i32 i32 i32) (result i32)
    (call_indirect (param i32 i32 i32 i32) (result i32)
      (local.get 0) (local.get 1) (local.get 2) (local.get 3) (i32.const 1)))

  ;; No file is writable, and the streams have no offsets.
  (func (export "fd_pwrite") (param i32 i32 i32 i64 i32) (result i32)
    (call $write (local.get 0) (local.get 1) (local.get 2) (local.get 4)))

  (func (export "clock_time_get") (param i32 i64 i32) (result i32)
    (call_indirect (param i32 i32) (result i32) (local.get 0) (local.get 2) (i32.const 2))))
