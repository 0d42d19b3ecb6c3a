// The forager's switches and tuning values.
#pragma once

// Split off a child whenever the team is short of dragons.
#ifndef SPLIT
#define SPLIT 1
#endif

constexpr int MAX_DRAGONS = 2;
constexpr int SPLIT_LENGTH = 6;
constexpr int CHILD_LENGTH = 3;
constexpr int LAST_SPLIT_ROUND = 60;

// What a step is worth. The dragon takes the best one.
constexpr int PEARL_PULL = 10;     // for each tile nearer to a pearl
constexpr int DEAD_END_COST = 500; // for a tile with no way on
constexpr int PORTAL_COST = 200;   // for a step whose far side is out of sight
constexpr int WANDER = 4;          // at most, by chance, so that dragons do not circle
