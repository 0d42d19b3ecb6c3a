#pragma once

constexpr int UNITS = 48;           // How many dragons to split to.
constexpr int SPLIT_LENGTH = 6;
constexpr int SPLIT_UNTIL = 500;    // The round from which dragons only grow.
constexpr int ROOM_WORTH = 40;      // Of each free cell, up to 16.
constexpr int HEAD_FEAR = 60;       // The cost of a step beside another dragon's head.
constexpr int WANDER = 3;
constexpr int LAST_ROUND = 500;     // When to stop acting, which ends the game.

// Split as soon as possible in the opening.
#define EARLY_SPLITS 0
// After the opening, leave the splitting to short dragons.
#define SPARE_THE_LONG 0
