#pragma once

constexpr int UNITS = 48;           // How many dragons to split to.
constexpr int SPLIT_LENGTH = 6;
constexpr int QUEEN_SPLITS_UNTIL = 500;
constexpr int HEAD_FEAR = 60;       // The cost of a step beside another dragon's head.
constexpr int WANDER = 3;
constexpr int LAST_ROUND = 500;     // When to stop acting, which ends the game.

// Split as soon as possible in the opening.
#ifndef EARLY_SPLITS
#define EARLY_SPLITS 0
#endif
