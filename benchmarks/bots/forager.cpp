// Eats, splits and avoids what it sees. The benchmark defines:
//   UNITS       how many dragons to split to
//   PLAYOUTS    random walks a turn, at most
//   DEADLINE    nanoseconds after which to stop walking, or 0 never to read the clock
//   STRIDE      walks between two readings of the clock
//   LAST_ROUND  when to stop acting, which ends the game
#include "helper.hpp"

#include <array>
#include <chrono>
#include <random>

using namespace unswbc;
using Clock = std::chrono::steady_clock;

constexpr int SIDE = 7, CENTRE = SIDE * SIDE / 2, STEPS = 20;

struct Window {
    std::array<std::array<int, 4>, SIDE * SIDE> next;  // -1 where the step is not safe
    std::array<bool, SIDE * SIDE> pearl;
};

Window look(Controller const& self) {
    Window window;
    auto const& tiles = self.get_tiles();
    auto const directions = Direction::get_direction_list();
    for (int at = 0; at < SIDE * SIDE; at++) {
        window.pearl[at] = tiles[at].has_pearl();
        for (int way = 0; way < 4; way++) {
            auto const [dx, dy] = directions[way].get_offset();
            int const x = at % SIDE + dx, y = at / SIDE + dy;
            bool const open = x >= 0 && x < SIDE && y >= 0 && y < SIDE &&
                              tiles[at].get_edge(directions[way]).get_edge_type() == EdgeType::EMPTY &&
                              !tiles[y * SIDE + x].get_dragon();
            window.next[at][way] = open ? y * SIDE + x : -1;
        }
    }
    return window;
}

// Worth more the longer it lives and the sooner it eats.
int walk(Window const& window, int way, std::minstd_rand& random) {
    int at = CENTRE, worth = 0;
    unsigned long long seen = 0;
    for (int step = 0; step < STEPS; step++, way = random() >> 8 & 3) {
        int const to = window.next[at][way];
        if (to < 0 && step == 0)
            return 0;
        if (to < 0 || seen >> to & 1)
            continue;
        at = to;
        seen |= 1ull << at;
        worth += 4 + window.pearl[at] * 60 / (step + 1);
    }
    return worth;
}

Direction choose(Controller const& self, std::minstd_rand& random) {
    auto const window = look(self);
    auto const deadline = DEADLINE ? Clock::now() + std::chrono::nanoseconds(DEADLINE) : Clock::time_point();
    std::array<long long, 4> worth{};
    for (int playout = 0; playout < PLAYOUTS; playout++) {
        if (DEADLINE && playout % STRIDE == 0 && Clock::now() >= deadline)
            break;
        worth[playout % 4] += walk(window, playout % 4, random);
    }
    return Direction::get_direction_list()[std::max_element(worth.begin(), worth.end()) - worth.begin()];
}

int main() {
    auto [self, game] = init();
    std::minstd_rand random(self.get_id() + 1);
    while (update(self, game) && game.get_round_num() <= LAST_ROUND) {
        if (game.get_round_num() == LAST_ROUND)
            self.output_log("done");
        else if (self.get_unit_count() < UNITS && self.get_length() >= 5)
            self.do_split(2);
        else
            self.make_move(choose(self, random));
        end_turn();
    }
}
