// A swarm as teams write them. The benchmark adds one of the four ways to think, as brain.hpp.
#include "params.hpp"
#include "world.hpp"

#include "brain.hpp"

#include <random>

using namespace unswbc;

bool splits(Controller const& self, int round) {
    if (self.get_unit_count() >= UNITS || round >= SPLIT_UNTIL)
        return false;
#if EARLY_SPLITS
    if (round < 60)
        return self.get_length() >= 4;
#endif
#if SPARE_THE_LONG
    if (round >= 100 && self.get_length() >= 10)
        return false;
#endif
    return self.get_length() >= SPLIT_LENGTH;
}

Direction choose(World const& world, std::minstd_rand& random) {
    int best = 0, most = -1000000;
    for (int way = 0; way < 4; way++)
        if (int const to = world.step(world.here, way); to >= 0) {
            int const worth = worth_of(world, to) - HEAD_FEAR * world.heads_beside(to) + random() % WANDER;
            if (worth > most)
                best = way, most = worth;
        }
    return Direction::get_direction_list()[best];
}

int main() {
    auto [self, game] = init();
    World world(game.width, game.height);
    std::minstd_rand random(self.get_id() + 1);
    while (update(self, game)) {
        world.look(self, game.get_round_num());
        if (world.round >= LAST_ROUND)
            self.output_log("done");
        else if (splits(self, world.round))
            self.do_split(2);
        else
            self.make_move(choose(world, random));
        end_turn();
    }
}
