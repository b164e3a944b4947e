#pragma once
#define VOLATILITY 0.30f
enum kind { CALL, PUT };
typedef struct option {
    float price, strike, years;
} option_t;
