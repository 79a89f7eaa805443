// A model's passes over frames, divided among ranks and threads. Every rank holds all frames.
#pragma once

#include "potential/neural.h"
#include "train/loss.h"

typedef struct {
    vz_comm comm;
    const vz_neural *neural; // read anew in each pass
    vz_frame_format format;
    int threads;
    vz_worker *workers;
} vz_crew;

// The format in which frames with these elements suit the model.
vz_frame_format vz_crew_format(const vz_model *model, const vz_types *types, vz_simd simd,
                               vz_precision precision);

// `frames` are all that it will see, with their lists made.
vz_crew vz_crew_make(vz_comm comm, const vz_neural *neural, const vz_frame_format *format,
                     vz_frame_set frames);
void vz_crew_free(vz_crew *crew);

typedef void vz_visitor(void *context, const vz_frame *frame, const vz_prediction *prediction);

// Each frame is shown to `visit` on one rank, by one thread at a time and in a fixed order.
void vz_crew_survey(vz_crew *crew, vz_frame_set frames, vz_want want, vz_visitor *visit,
                    void *context);

vz_errors vz_crew_errors(vz_crew *crew, vz_frame_set frames);

// Sets the gradient of these frames' loss in the model's numbers, up to its flexible ZBL. That of
// the channels' coefficients is zero unless `mixes`.
vz_errors vz_crew_gradient(vz_crew *crew, const vz_frame *const *frames, size_t count,
                           const vz_loss_weights *weights, bool mixes, double *gradient);
