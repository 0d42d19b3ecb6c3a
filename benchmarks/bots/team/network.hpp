// A small network in floats over the cells that a step can reach. Its weights were never trained,
// so it only adds noise to a rule that room and pearls are good.
#include <algorithm>
#include <cmath>

constexpr int REACH = 32, INPUTS = 3 * REACH, HIDDEN = 96;

template <int IN, int OUT> struct Layer {
    float weights[IN][OUT];

    explicit Layer(unsigned seed) {
        for (auto& row : weights)
            for (float& weight : row)
                weight = int((seed = seed * 1664525 + 1013904223) >> 16) / 655360.f - .05f;
    }

    std::array<float, OUT> operator()(std::array<float, IN> const& given) const {
        std::array<float, OUT> sums{};
        for (int in = 0; in < IN; in++)
            for (int out = 0; out < OUT; out++)
                sums[out] += given[in] * weights[in][out];
        for (float& sum : sums)
            sum = std::tanh(sum);
        return sums;
    }
};

int worth_of(World const& world, int first) {
    static Layer<INPUTS, HIDDEN> const lower(1);
    static Layer<HIDDEN, HIDDEN> const middle(2), upper(3);
    std::vector<std::pair<int, int>> reached{{first, 0}};
    std::array<float, INPUTS> inputs{};
    float known = 0;
    for (std::size_t index = 0; index < reached.size() && index < REACH; index++) {
        auto const [at, steps] = reached[index];
        inputs[3 * index] = 1.f / (steps + 1);
        inputs[3 * index + 1] = world.pearl(at, steps);
        inputs[3 * index + 2] = world.heads_beside(at);
        known += ROOM_WORTH * (index < 16) + 200.f * world.pearl(at, steps) / ((steps + 1) * (steps + 1));
        for (int way = 0; way < 4; way++)
            if (int const to = world.step(at, way);
                to >= 0 && !std::ranges::count(reached, to, &std::pair<int, int>::first))
                reached.emplace_back(to, steps + 1);
    }
    return int(known + 100 * upper(middle(lower(inputs)))[0]);
}
