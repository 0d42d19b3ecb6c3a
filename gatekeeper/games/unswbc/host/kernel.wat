;; The system calls that a bot makes every turn, priced as the toolkit prices them but without
;; leaving WebAssembly. The runtime checks each of the bot's pointers, and traps on a bad one.
;;
;; kernel.py fills in the names in braces: prices, and addresses in the mailbox that it shares with us.
(module
  (import "bot" "memory" (memory $bot 0 65536 shared))
  (import "bot" "meter" (global $meter (mut i64)))
  (import "bot" "exhausted" (global $exhausted (mut i32)))
  (import "plugs" "table" (table 3 funcref))
  (import "host" "pause" (func $pause))
  (import "host" "read_file" (func $read_file (param i32 i32 i32 i32) (result i32)))
  (memory $mail (export "mailbox") {PAGES} {PAGES})
  (elem (i32.const 0) $read $write $clock)

  ;; Points spent so far. Time starts when the meter is first consulted.
  (func $spent (result i64)
    (if (i32.eqz (i32.load $mail (i32.const {started})))
      (then
        (i32.store $mail (i32.const {started}) (i32.const 1))
        (i64.store $mail (i32.const {origin}) (global.get $meter))))
    (i64.sub (i64.load $mail (i32.const {origin})) (global.get $meter)))

  ;; Take the turn's figures, unless ENDTURN has settled them.
  (func $mark
    (if (i32.gt_u (i32.load $mail (i32.const {started})) (i32.load $mail (i32.const {ended})))
      (then
        (i64.store $mail (i32.const {marked}) (call $spent))
        (i32.store $mail (i32.const {memory}) (i32.shl (memory.size $bot) (i32.const 16))))))

  (func $set_meter (param $points i64)
    (global.set $meter
      (select (local.get $points) (i64.const 0) (i64.gt_s (local.get $points) (i64.const 0)))))

  ;; A turn's budget arrives with its first read, less the work done since the last turn's figures.
  (func $refill (local $spent i64) (local $marked i64)
    (local.set $spent (call $spent))
    (local.set $marked (i64.load $mail (i32.const {marked})))
    (call $set_meter
      (i64.sub (i64.const {TURN_POINTS}) (i64.sub (local.get $spent) (local.get $marked))))
    (i64.store $mail (i32.const {origin}) (i64.add (local.get $spent) (global.get $meter)))
    (i64.store $mail (i32.const {turn_start}) (local.get $marked))
    (i32.store $mail (i32.const {ended}) (i32.const 0))
    (i32.store $mail (i32.const {refill_due}) (i32.const 0)))

  (func $clock (param $id i32) (param $out i32) (result i32)
    (i64.store $bot (local.get $out)
      (i64.add
        (select (i64.const 0) (i64.const {EPOCH}) (local.get $id))
        (i64.add
          (i64.mul (call $spent) (i64.load $mail (i32.const {pace})))
          (i64.load $mail (i32.const {slept})))))
    (i32.const 0))

  (func $unread (result i32)
    (i32.sub (i32.load $mail (i32.const {input_end})) (i32.load $mail (i32.const {input_next}))))

  ;; Fill one buffer from the input, waiting for the next turn if there is none.
  (func $receive (param $to i32) (param $wanted i32) (result i32) (local $size i32)
    (if (i32.eqz (call $unread))
      (then
        (i32.store $mail (i32.const {request}) (i32.const {INPUT}))
        (call $pause)))
    (if (i32.load $mail (i32.const {refill_due})) (then (call $refill)))
    (local.set $size
      (select (local.get $wanted) (call $unread) (i32.lt_u (local.get $wanted) (call $unread))))
    (if (local.get $size)
      (then
        (memory.copy $bot $mail
          (local.get $to) (i32.load $mail (i32.const {input_next})) (local.get $size))
        (i32.store $mail (i32.const {input_next})
          (i32.add (i32.load $mail (i32.const {input_next})) (local.get $size)))))
    (local.get $size))

  (func $read (param $fd i32) (param $vector i32) (param $count i32) (param $out i32) (result i32)
    (local $wanted i32) (local $size i32) (local $total i32)
    (if (local.get $fd)
      (then
        (return
          (call $read_file
            (local.get $fd) (local.get $vector) (local.get $count) (local.get $out)))))
    (call $mark)
    (block $done
      (loop $next
        (br_if $done (i32.le_s (local.get $count) (i32.const 0)))
        (local.set $wanted (i32.load $bot offset=4 (local.get $vector)))
        (local.set $size (call $receive (i32.load $bot (local.get $vector)) (local.get $wanted)))
        (local.set $total (i32.add (local.get $total) (local.get $size)))
        (local.set $vector (i32.add (local.get $vector) (i32.const 8)))
        (local.set $count (i32.sub (local.get $count) (i32.const 1)))
        (br_if $next (i32.eq (local.get $size) (local.get $wanted)))))
    (call $set_meter
      (i64.sub (global.get $meter)
        (i64.mul (i64.extend_i32_u (local.get $total)) (i64.const {READ_BYTE}))))
    (i32.store $bot (local.get $out) (local.get $total))
    (i32.const 0))

  ;; A write is paid for before it goes out, so one that the bot cannot afford is never seen.
  (func $pay_to_write (param $vector i32) (param $count i32) (local $cost i64)
    (local.set $cost (i64.const {WRITE_CALL}))
    (block $done
      (loop $next
        (br_if $done (i32.le_s (local.get $count) (i32.const 0)))
        (br_if $done (i64.gt_s (local.get $cost) (global.get $meter)))
        (local.set $cost
          (i64.add (local.get $cost)
            (i64.mul (i64.load32_u $bot offset=4 (local.get $vector)) (i64.const {WRITE_BYTE}))))
        (local.set $vector (i32.add (local.get $vector) (i32.const 8)))
        (local.set $count (i32.sub (local.get $count) (i32.const 1)))
        (br $next)))
    (global.set $meter (i64.sub (global.get $meter) (local.get $cost)))
    (call $mark)
    (if (i64.lt_s (global.get $meter) (i64.const 0))
      (then (global.set $exhausted (i32.const 1)) (unreachable))))

  (func $write (param $fd i32) (param $vector i32) (param $count i32) (param $out i32) (result i32)
    (local $size i32) (local $total i32)
    (call $pay_to_write (local.get $vector) (local.get $count))
    (block $done
      (loop $next
        (br_if $done (i32.le_s (local.get $count) (i32.const 0)))
        (local.set $size (i32.load $bot offset=4 (local.get $vector)))
        (memory.copy $mail $bot
          (i32.add (i32.const {OUTPUT_AT}) (local.get $total))
          (i32.load $bot (local.get $vector))
          (local.get $size))
        (local.set $total (i32.add (local.get $total) (local.get $size)))
        (local.set $vector (i32.add (local.get $vector) (i32.const 8)))
        (local.set $count (i32.sub (local.get $count) (i32.const 1)))
        (br $next)))
    (i32.store $mail (i32.const {output_size}) (local.get $total))
    ;; Whatever is not standard error is standard output, open or not.
    (i32.store $mail (i32.const {request})
      (select (i32.const {STDERR}) (i32.const {STDOUT}) (i32.eq (local.get $fd) (i32.const 2))))
    (call $pause)
    (i32.store $bot (local.get $out) (local.get $total))
    (i32.const 0)))
