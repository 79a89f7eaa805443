// A tree of settings, as read from YAML and the command line. Each value knows where it was given.
#pragma once

#include "core/memory.h"

enum { VZ_MAX_NESTING = 32 };

typedef enum { VZ_NODE_SCALAR, VZ_NODE_LIST, VZ_NODE_MAP } vz_node_kind;

typedef struct vz_node {
    vz_node_kind kind;
    char *key;    // in a map; else NULL
    char *text;   // of a scalar
    char *path;   // of a scalar: its text as a file name, relative to its run file's folder
    char *origin; // "run.yaml:3: ", or "" on the command line; starts messages
    struct vz_node *children;
    size_t count;
} vz_node;

// The entry of a map with this key, or NULL.
const vz_node *vz_node_find(const vz_node *map, const char *key);

// Moves `child` to the end of `parent`, and returns its new place.
vz_node *vz_node_append(vz_node *parent, vz_node *child);

// Appends the tree as one line of YAML.
void vz_node_print(const vz_node *node, vz_buffer *text);

void vz_node_free(vz_node *node);
