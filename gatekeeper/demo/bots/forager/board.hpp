// Questions about the tiles that a dragon can see.
#pragma once

#include "helper.hpp"

#include <algorithm>
#include <cstdlib>

using unswbc::Controller;
using unswbc::Direction;
using unswbc::Position;
using unswbc::Tile;

constexpr int OUT_OF_SIGHT = 2 * unswbc::Constants::VISION_RADIUS + 2;

// The empty tile that a plain step leads to, or null.
inline Tile const* step(Controller const& dragon, Tile const& from, Direction direction) {
    if (from.get_edge(direction).get_edge_type() != unswbc::EdgeType::EMPTY)
        return nullptr;
    Tile const* to = dragon.get_tile(from.position.add_dir(direction));
    return to && !to->get_dragon() ? to : nullptr;
}

inline bool is_dead_end(Controller const& dragon, Tile const& tile) {
    for (Direction direction : Direction::get_direction_list())
        if (step(dragon, tile, direction) || tile.get_edge(direction).is_portal())
            return false;
    return true;
}

// Steps on an empty board, which wraps at its edges.
inline int distance(Position a, Position b) {
    int const across = std::abs(a.x - b.x), down = std::abs(a.y - b.y);
    return std::min(across, unswbc::game->width - across) +
           std::min(down, unswbc::game->height - down);
}

inline int distance_to_pearl(Controller const& dragon, Tile const& from) {
    int nearest = OUT_OF_SIGHT;
    for (Tile const& tile : dragon.get_tiles())
        if (tile.has_pearl())
            nearest = std::min(nearest, distance(from.position, tile.position));
    return nearest;
}
