#include "structure/shapes/voronoi.h"

#include <string.h>

enum { PROBES = 3 }; // along each edge of a bin

// Fills `faces` with the planes halfway between a place and the images of the points that lie
// within `reach` of it, and within so many edges of the box along each axis.
static void list_bisectors(const vz_voronoi *voronoi, const double place[3], double reach,
                           double edges, vz_buffer *faces) {
    int first[3], span[3];
    for (int a = 0; a < 3; a++) {
        const double along = fmin(reach, edges * voronoi->box[a]),
                     width = voronoi->box[a] / voronoi->bins[a];
        first[a] = (int)floor((place[a] - along) / width);
        span[a] = (int)floor((place[a] + along) / width) - first[a] + 1;
    }
    faces->size = 0;
    for (int n = 0; n < span[0] * span[1] * span[2]; n++) {
        double shift[3];
        int bin = 0;
        for (int a = 0, rest = n; a < 3; rest /= span[a++]) {
            const int index = first[a] + rest % span[a], bins = voronoi->bins[a],
                      image = (int)floor((double)index / bins);
            bin = bin * bins + index - image * bins;
            shift[a] = image * voronoi->box[a] - place[a];
        }
        for (int p = voronoi->heads[bin]; p >= 0; p = voronoi->next[p]) {
            vz_half_space face = {{shift[0], shift[1], shift[2]}};
            vz_add_scaled(face.normal, 1, voronoi->points[p]);
            face.limit = vz_dot(face.normal, face.normal) / 2;
            if (2 * face.limit <= reach * reach)
                vz_buffer_append(faces, &face, sizeof face);
        }
    }
}

static double nearest_distance(const vz_voronoi *voronoi, const double place[3], double guess,
                               vz_buffer *faces) {
    faces->size = 0;
    for (int tries = 0; faces->size == 0; tries++)
        list_bisectors(voronoi, place, ldexp(guess, tries), 0.5, faces);
    double least = HUGE_VAL;
    for (size_t f = 0; f < faces->size / sizeof(vz_half_space); f++)
        least = fmin(least, ((const vz_half_space *)faces->data)[f].limit);
    return sqrt(2 * least);
}

// The furthest that a probe of a grid lies from a point, plus the furthest from a probe.
static double find_reach(vz_comm comm, const vz_voronoi *voronoi, double guess) {
    double spacing[3], reach = 0;
    int64_t probes = 1;
    for (int a = 0; a < 3; a++) {
        spacing[a] = voronoi->box[a] / (PROBES * voronoi->bins[a]);
        probes *= (int64_t)PROBES * voronoi->bins[a];
    }
    VZ_AUTO(vz_buffer_free) vz_buffer faces = {0};
    for (int64_t n = comm.rank; n < probes; n += comm.size) {
        double place[3];
        int64_t rest = n;
        for (int a = 0; a < 3; rest /= (int64_t)PROBES * voronoi->bins[a++])
            place[a] = spacing[a] * (double)(rest % ((int64_t)PROBES * voronoi->bins[a]));
        reach = fmax(reach, nearest_distance(voronoi, place, guess, &faces));
    }
    vz_comm_reduce_reals(comm, VZ_GREATEST, &reach, 1);
    return reach + vz_norm(spacing) / 2;
}

// Returns the bins' least width. There are about as many as points, also in a flat box.
static double choose_bins(int count, vz_voronoi *voronoi) {
    const double *box = voronoi->box;
    double width = cbrt(box[0] * box[1] * box[2] / count);
    while (fmax(box[0] / width, 1) * fmax(box[1] / width, 1) * fmax(box[2] / width, 1) >
           1.5 * count)
        width *= 1.1;
    for (int a = 0; a < 3; a++)
        voronoi->bins[a] = (int)fmax(box[a] / width, 1);
    return width;
}

vz_voronoi vz_voronoi_draw(vz_comm comm, const double box[3], int count, vz_random random) {
    vz_voronoi voronoi = {{box[0], box[1], box[2]},
                          vz_alloc((size_t)count, sizeof *voronoi.points),
                          .next = VZ_NEW(int, count)};
    const double width = choose_bins(count, &voronoi);
    const int *bins = voronoi.bins, bin_count = bins[0] * bins[1] * bins[2];
    voronoi.heads = memset(VZ_NEW(int, bin_count), -1, (size_t)bin_count * sizeof(int));
    for (int p = 0; p < count; p++) {
        double shares[4];
        vz_random_uniform(random, (uint64_t)p, 0, shares);
        int bin = 0;
        for (int a = 0; a < 3; a++) {
            voronoi.points[p][a] = shares[a] * box[a];
            bin = bin * bins[a] + (int)(shares[a] * bins[a]);
        }
        voronoi.next[p] = voronoi.heads[bin];
        voronoi.heads[bin] = p;
    }
    voronoi.reach = find_reach(comm, &voronoi, width);
    return voronoi;
}

void vz_voronoi_free(vz_voronoi *voronoi) {
    free(voronoi->points);
    free(voronoi->heads);
    free(voronoi->next);
}

static int compare_faces(const void *one, const void *other) {
    const vz_half_space *a = one, *b = other;
    return (a->limit > b->limit) - (a->limit < b->limit);
}

// The nearest faces come first, since they rule out most rows. The point's own "face" is the first
// of all, and is left out.
vz_region vz_voronoi_cell(const vz_voronoi *voronoi, int point, vz_buffer *faces) {
    list_bisectors(voronoi, voronoi->points[point], 2 * voronoi->reach, 1, faces);
    const size_t count = faces->size / sizeof(vz_half_space);
    qsort(faces->data, count, sizeof(vz_half_space), compare_faces);
    vz_region cell = {(const vz_half_space *)faces->data + 1, count - 1, 3, voronoi->reach};
    for (int a = 0; a < 3; a++)
        cell.bounds.m[a][a] = fmin(voronoi->reach, voronoi->box[a] / 2);
    return cell;
}
