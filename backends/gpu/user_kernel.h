/* Runs a user's matmul kernel, by the signature and launch shape in docs/kernels.md. */
#pragma once

#include "backends/gpu/device.h"

// clang-format off
#define USER_KERNEL_OPTIONS                                                                        \
    {"source", NULL, "a file with a matmul kernel of your own, to run in place of all else"},      \
    {"dtype", "f32|f64", "of that kernel; default: f32"},                                          \
    {"layouts", "any|row", "that it takes; default: any"},                                         \
    {"group", NULL, "its threads in a group, across x down; default: 16x16"},                      \
    {"tile", NULL, "the part of c that a group computes, columns x rows; default: the group's"}
// clang-format on

/* Whether any of those options is set. */
bool user_kernel_is_wanted(const assay_config *config);

/* Compiles it at once, so that an error in it stops the run before it starts. */
assay_status user_kernel_open(Device *device, const assay_config *config,
                              assay_description *description, assay_message *message);
assay_status user_kernel_query(const UserKernel *user, const assay_problem *problem,
                               assay_message *message);
assay_status user_kernel_run(const Device *device, const assay_problem *problem,
                             assay_message *message);
