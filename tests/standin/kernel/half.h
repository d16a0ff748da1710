/* IEEE half precision in portable C and C++, for kernels and for cuBLAS. */
#pragma once

static inline float half_to_float(unsigned short bits)
{
    unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    float magnitude = (float)fraction * 0x1p-24F;
    if (exponent > 0) {
        unsigned wide = (exponent == 31 ? 255 : exponent - 15 + 127) << 23 | fraction << 13;
        __builtin_memcpy(&magnitude, &wide, sizeof wide);
    }
    return bits & 0x8000 ? -magnitude : magnitude;
}

/* Rounds once, to nearest even. */
static inline unsigned short double_to_half(double value)
{
    if (__builtin_isnan(value)) {
        return 0x7FFF;
    }
    unsigned sign = __builtin_signbit(value) ? 0x8000 : 0;
    double magnitude = __builtin_fabs(value);
    if (magnitude >= 65520) {
        return sign | 0x7C00;
    }
    /* Count in units of the last place. The leading one, and any carry from rounding, then add
     * themselves to the exponent field. */
    double units = magnitude * 0x1p24;
    unsigned exponent = 0;
    while (units >= 2048) {
        units /= 2;
        exponent++;
    }
    unsigned rounded = (unsigned)(units + 0x1p52 - 0x1p52);
    return sign | ((exponent << 10) + rounded);
}

static inline unsigned short float_to_half(float value)
{
    return double_to_half(value);
}
