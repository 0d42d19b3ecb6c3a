// Random walks until the clock says stop. Three steps take 60M of the turn's 100M points.
#include <chrono>
#include <random>

int worth_of(World const& world, int first) {
    using Clock = std::chrono::steady_clock;
    constexpr int STEPS = 14;
    static std::minstd_rand random(1);
    static std::vector<int> visited(world.cells.size());
    static int walk = 0;
    int best = 0;
    for (auto const end = Clock::now() + std::chrono::milliseconds(20); Clock::now() < end;)
        for (int batch = 0; batch < 16; batch++) {
            int at = first, worth = 200 * world.pearl(first, 0), length = 1;
            visited[at] = ++walk;
            for (int tries = 0; tries < 2 * STEPS && length < STEPS; tries++)
                if (int const to = world.step(at, random() >> 8 & 3); to >= 0 && visited[to] != walk) {
                    visited[at = to] = walk;
                    worth += ROOM_WORTH + 200 * world.pearl(at, length) / (length + 1);
                    length++;
                }
            best = std::max(best, worth);
        }
    return best;
}
