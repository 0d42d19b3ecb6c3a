"""UNSW Battlecode, through the contest's own engine and compiler."""
