// What a dragon remembers of the map. Portals count as walls.
#pragma once
#include "helper.hpp"

struct Cell {
    unsigned char walls = 0;
    bool pearl = false;
    short seen = -1, ripe = -1, body = -1, head = -1;  // Rounds.
};

struct World {
    int width, height, round = 0, here = 0;
    std::vector<Cell> cells;
    std::vector<std::array<int, 4>> next;

    World(int width, int height) : width(width), height(height), cells(width * height), next(width * height) {
        for (int at = 0; at < width * height; at++) {
            int const x = at % width, y = at / width;
            next[at] = {(y + height - 1) % height * width + x, y * width + (x + 1) % width,
                        (y + 1) % height * width + x, y * width + (x + width - 1) % width};
        }
    }

    void look(unswbc::Controller const& self, int now) {
        round = now;
        here = self.get_position().y * width + self.get_position().x;
        for (auto const& tile : self.get_tiles()) {
            Cell& cell = cells[tile.position.y * width + tile.position.x];
            auto const* part = tile.get_dragon();
            cell = {0, tile.has_pearl(), short(now), short(tile.pearl_time > 0 ? now + tile.pearl_time : -1),
                    short(part ? now : -1), short(part && part->is_head() && part->get_id() != self.get_id() ? now : -1)};
            for (int way = 0; way < 4; way++)
                cell.walls |= (tile.edges[way].get_edge_type() != unswbc::EdgeType::EMPTY) << way;
        }
    }

    // Where a step leads, or -1 if it is not safe.
    int step(int from, int way) const {
        int const to = next[from][way];
        return cells[from].walls >> way & 1 || cells[to].body == round ? -1 : to;
    }

    bool pearl(int at, int steps) const {
        Cell const& cell = cells[at];
        return round - cell.seen < 20 && (cell.pearl || (cell.ripe >= 0 && cell.ripe <= round + steps));
    }

    int heads_beside(int at) const {
        int heads = 0;
        for (int to : next[at])
            heads += cells[to].head == round;
        return heads;
    }
};
