// A beam search over paths, on standard containers.
#include <algorithm>
#include <memory>
#include <unordered_set>

struct Path {
    std::vector<int> cells;
    int worth;
};

int worth_of(World const& world, int first) {
    constexpr std::size_t WIDTH = 12, DEPTH = 12;
    std::vector<std::shared_ptr<Path>> beam{std::make_shared<Path>(Path{{first}, 200 * world.pearl(first, 0)})};
    int best = beam[0]->worth;
    for (std::size_t depth = 1; depth < DEPTH && !beam.empty(); depth++) {
        std::vector<std::shared_ptr<Path>> longer;
        std::unordered_set<int> ends;
        for (auto const& path : beam)
            for (int way = 0; way < 4; way++) {
                int const to = world.step(path->cells.back(), way);
                if (to < 0 || std::ranges::count(path->cells, to) || !ends.insert(to).second)
                    continue;
                auto child = std::make_shared<Path>(*path);
                child->cells.push_back(to);
                child->worth += ROOM_WORTH + 200 * world.pearl(to, depth) / int(depth + 1);
                longer.push_back(child);
            }
        std::ranges::stable_sort(longer, std::greater{}, &Path::worth);
        longer.resize(std::min(longer.size(), WIDTH));
        beam = std::move(longer);
        best = beam.empty() ? best : beam[0]->worth;
    }
    return best;
}
