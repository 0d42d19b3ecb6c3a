// The forager heads for the nearest pearl and splits early in the game.
#include "board.hpp"
#include "params.hpp"

constexpr int FATAL = -1'000'000;

int worth(Controller const& dragon, Direction direction) {
    Tile const& here = *dragon.get_tile(dragon.get_position());
    if (here.get_edge(direction).is_portal() && direction != dragon.get_dir().get_opposite())
        return -PORTAL_COST;
    Tile const* next = step(dragon, here, direction);
    if (!next)
        return FATAL;

    int value = std::rand() % (WANDER + 1);
    value -= PEARL_PULL * distance_to_pearl(dragon, *next);
    if (is_dead_end(dragon, *next))
        value -= DEAD_END_COST;
    return value;
}

Direction best_step(Controller const& dragon) {
    Direction best = dragon.get_dir();
    int best_value = FATAL;
    for (Direction direction : Direction::get_direction_list()) {
        int const value = worth(dragon, direction);
        if (value > best_value) {
            best = direction;
            best_value = value;
        }
    }
    return best;
}

bool should_split(Controller const& dragon, int round) {
    return SPLIT && round <= LAST_SPLIT_ROUND && dragon.get_unit_count() < MAX_DRAGONS &&
           dragon.get_length() >= SPLIT_LENGTH && dragon.can_split(CHILD_LENGTH);
}

int main() {
    auto [dragon, game] = unswbc::init();
    std::srand(dragon.get_id());
    while (unswbc::update(dragon, game)) {
        if (should_split(dragon, game.get_round_num()))
            dragon.do_split(CHILD_LENGTH);
        else
            dragon.make_move(best_step(dragon));
        unswbc::end_turn();
    }
}
