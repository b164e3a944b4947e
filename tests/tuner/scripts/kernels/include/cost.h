// A made-up time, least where `value` is `ideal`.
static inline float cost(int value, int ideal) { return 1 + 0.25f * (value - ideal) * (value - ideal); }
