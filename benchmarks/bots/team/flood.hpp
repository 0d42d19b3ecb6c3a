// Floods the remembered map from each step, for room and for pearls.
#include <queue>

int worth_of(World const& world, int first) {
    constexpr int MOST_CELLS = 600;
    std::vector<int> steps(world.cells.size(), -1);
    std::queue<int> open;
    open.push(first);
    steps[first] = 0;
    int room = 0, pull = 0;
    for (; !open.empty() && room < MOST_CELLS; open.pop(), room++) {
        int const at = open.front();
        pull += 200 * world.pearl(at, steps[at]) / ((steps[at] + 1) * (steps[at] + 1));
        for (int way = 0; way < 4; way++)
            if (int const to = world.step(at, way); to >= 0 && steps[to] < 0) {
                steps[to] = steps[at] + 1;
                open.push(to);
            }
    }
    return ROOM_WORTH * std::min(room, 16) + pull;
}
