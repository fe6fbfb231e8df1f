#include "pipeline/analysis/camera.h"

#include <complex.h>

kg_lens kg_lens_for(int width, int height, double pixel_aspect, double fov) {
    double aspect = pixel_aspect > 0 ? pixel_aspect : 1;
    double inverse_focal = tan(fov * (M_PI / 360)) / (width * aspect / 2);
    return (kg_lens){{(float)(width - 1) / 2, (float)(height - 1) / 2},
                     (float)aspect,
                     (float)(inverse_focal * inverse_focal)};
}

// A similarity takes z to factor * z + shift, in square pixels from the centre.
static double complex factor_of(kg_similarity move) {
    return move.zoom * cexp(I * move.rotation * (M_PI / 180));
}

static double complex shift_of(kg_similarity move, const kg_lens *lens) {
    return move.dx * lens->aspect + I * move.dy;
}

static kg_similarity from_complex(double complex shift, double complex factor, double rotation,
                                  const kg_lens *lens) {
    return (kg_similarity){creal(shift) / lens->aspect, cimag(shift), rotation, cabs(factor)};
}

// Vectors belong to where content has arrived, so the forward map is their inverse.
kg_similarity kg_drift_similarity(kg_drift drift, const kg_lens *lens) {
    double complex factor = 1 / (1.0 - drift.stretch - I * (double)drift.turn);
    return from_complex((drift.shift_x + I * drift.shift_y) * factor, factor,
                        carg(factor) * (180 / M_PI), lens);
}

kg_drift kg_similarity_drift(kg_similarity move, const kg_lens *lens) {
    double complex back = 1 / factor_of(move), shift = shift_of(move, lens) * back;
    return (kg_drift){(float)creal(shift), (float)cimag(shift), (float)(1 - creal(back)),
                      (float)-cimag(back)};
}

kg_similarity kg_similarity_then(kg_similarity first, kg_similarity second, const kg_lens *lens) {
    double complex factor = factor_of(second);
    return from_complex(factor * shift_of(first, lens) + shift_of(second, lens),
                        factor * first.zoom, first.rotation + second.rotation, lens);
}

kg_similarity kg_similarity_inverse(kg_similarity move, const kg_lens *lens) {
    double complex back = 1 / factor_of(move);
    return from_complex(-shift_of(move, lens) * back, back, -move.rotation, lens);
}

kg_pixel_map kg_similarity_map(kg_similarity move, const kg_lens *lens) {
    double complex factor = factor_of(move);
    kg_pixel_map map = {.xx = creal(factor),
                        .xy = -cimag(factor) / lens->aspect,
                        .yx = cimag(factor) * lens->aspect,
                        .yy = creal(factor)};
    map.x = lens->centre.x + move.dx - map.xx * lens->centre.x - map.xy * lens->centre.y;
    map.y = lens->centre.y + move.dy - map.yx * lens->centre.x - map.yy * lens->centre.y;
    return map;
}
