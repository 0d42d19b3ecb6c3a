// Logs a hash of the bits that numbers give at their edges, where two compilers are likeliest to part.
#include "helper.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <wasm_simd128.h>

static std::uint64_t hash;

template <typename T> void mix(T value) {
    for (auto byte : std::bit_cast<std::array<unsigned char, sizeof(T)>>(value))
        hash = (hash ^ byte) * 0x100000001b3;
}

template <typename T> void floats(T seed) {
    using Limits = std::numeric_limits<T>;
    T volatile const edges[] = {0, -T(0), seed, -seed / 7, T(2.5), Limits::denorm_min(), Limits::max(), Limits::infinity()};
    for (T a : edges)
        for (T b : edges) {
            for (T it : {a + b, a - b, a * b + seed, a / b, std::sqrt(a - b), std::rint(a / b), std::floor(a / b)})
                mix(it), mix(-it), mix(float(it)), mix(double(it)), mix(it < b);
            mix(std::fmin(a / b, b)), mix(std::copysign(a, a / b)), mix(std::pow(a, b)), mix(std::tanh(a));
            mix(__builtin_wasm_trunc_saturate_s_i32_f64(a / b)), mix(__builtin_wasm_trunc_saturate_u_i64_f32(a / b));
            mix(__builtin_wasm_min_f32(a / b, b)), mix(__builtin_wasm_max_f64(a, a / b));
            v128_t const x = wasm_f32x4_make(a, b, a / b, seed), y = wasm_f32x4_make(b, seed, a, -a);
            for (v128_t it : {wasm_f32x4_min(x, y), wasm_f32x4_max(x, y), wasm_f32x4_pmin(x, y), wasm_f32x4_div(x, y),
                              wasm_f32x4_nearest(x), wasm_f32x4_sqrt(x), wasm_i32x4_trunc_sat_f32x4(x),
                              wasm_u32x4_trunc_sat_f32x4(x), wasm_f32x4_convert_u32x4(x), wasm_f64x2_promote_low_f32x4(x),
                              wasm_i16x8_q15mulr_sat(x, y), wasm_i8x16_swizzle(x, y), wasm_u8x16_narrow_i16x8(x, y),
                              wasm_i32x4_dot_i16x8(x, y), wasm_i64x2_mul(x, y), wasm_i8x16_shr(x, hash)})
                mix(it);
        }
}

template <typename T> void atomics(T seed) {
    static std::atomic<T> shared;
    T guess = shared.load() + seed % 2;
    mix(shared.compare_exchange_strong(guess, seed)), mix(guess), mix(shared.fetch_sub(200)), mix(shared.fetch_xor(seed));
    mix(shared.exchange(-seed)), mix(shared.fetch_and(0x5a)), mix(shared.fetch_or(seed)), mix(shared += seed);
}

int main() {
    auto [self, game] = unswbc::init();
    while (unswbc::update(self, game)) {
        int const seed = 3 + 1000003 * game.get_round_num() + self.get_id();
        std::function<void()> const trials[] = {
            [&] { floats<float>(seed); },
            [&] { floats<double>(seed); },
            [&] { atomics<std::int8_t>(seed), atomics<std::uint16_t>(seed), atomics(seed), atomics<std::int64_t>(seed); },
        };
        for (auto const& trial : trials)
            trial(), self.output_log(hash);
        if (game.get_round_num() < 6)
            self.make_move(self.get_dir());
        unswbc::end_turn();
    }
}
