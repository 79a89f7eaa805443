#include "core/node.h"

#include <stdbool.h>
#include <string.h>

const vz_node *vz_node_find(const vz_node *map, const char *key) {
    for (size_t c = 0; map->kind == VZ_NODE_MAP && c < map->count; c++)
        if (strcmp(map->children[c].key, key) == 0)
            return &map->children[c];
    return NULL;
}

vz_node *vz_node_append(vz_node *parent, vz_node *child) {
    if ((parent->count & (parent->count - 1)) == 0) // full at each power of two
        VZ_RESIZE(parent->children, 2 * parent->count);
    parent->children[parent->count] = *child;
    *child = (vz_node){0};
    return &parent->children[parent->count++];
}

// Writes an escape for the next character if YAML cannot quote it, and returns its length in
// bytes, or 0.
static size_t print_escape(const unsigned char *c, vz_buffer *text) {
    const size_t length = c[0] < 0x80                        ? 1
                          : c[0] == 0xc2 && c[1]             ? 2
                          : c[0] >> 4 == 0xe && c[1] && c[2] ? 3
                                                             : 0;
    const unsigned code =
        length == 3 ? (c[0] & 15U) << 12 | (c[1] & 63U) << 6 | (c[2] & 63U) : c[length == 2];
    if (length == 0 ||
        !(code < ' ' || code == '"' || code == '\\' || (code >= 0x7f && code < 0xa0) ||
          code == 0x2028 || code == 0x2029 || code >= 0xfffe))
        return 0;
    vz_buffer_print(text, length == 3 ? "\\u%04x" : "\\x%02x", code);
    return length;
}

static void print_scalar(const char *scalar, vz_buffer *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-";
    if (*scalar && scalar[strspn(scalar, plain)] == '\0') {
        vz_buffer_print(text, "%s", scalar);
        return;
    }
    vz_buffer_print(text, "\"");
    for (const unsigned char *c = (const unsigned char *)scalar; *c;) {
        const size_t escaped = print_escape(c, text);
        vz_buffer_append(text, c, !escaped);
        c += VZ_MAX(escaped, 1);
    }
    vz_buffer_print(text, "\"");
}

void vz_node_print(const vz_node *node, vz_buffer *text) {
    if (node->kind == VZ_NODE_SCALAR) {
        print_scalar(node->text, text);
        return;
    }
    const bool is_map = node->kind == VZ_NODE_MAP;
    vz_buffer_print(text, is_map ? "{" : "[");
    for (size_t c = 0; c < node->count; c++) {
        vz_buffer_print(text, "%s", c ? ", " : "");
        if (is_map) {
            print_scalar(node->children[c].key, text);
            vz_buffer_print(text, ": ");
        }
        vz_node_print(&node->children[c], text);
    }
    vz_buffer_print(text, is_map ? "}" : "]");
}

void vz_node_free(vz_node *node) {
    for (size_t c = 0; c < node->count; c++)
        vz_node_free(&node->children[c]);
    free(node->children);
    free(node->key);
    free(node->text);
    free(node->path);
    free(node->origin);
    *node = (vz_node){0};
}
