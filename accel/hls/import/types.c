#include "accel/hls/import/importer.h"

#include <ctype.h>
#include <string.h>

static const char *type_name(CXType type) {
    return hls_take_string(clang_getTypeSpelling(type));
}

static _Noreturn void refuse_type(const hls_importer *importer, CXType type, const char *reason) {
    hls_refuse(importer->place, "the type '%s' %s", type_name(type), reason);
}

bool hls_is_reference(CXType type) {
    const enum CXTypeKind kind = clang_getCanonicalType(type).kind;
    return kind == CXType_LValueReference || kind == CXType_RValueReference;
}

// A name such as size_t, if the type was written with one.
static const char *standard_name(CXType type) {
    while (type.kind == CXType_Typedef) {
        const char *name = hls_take_string(clang_getTypedefName(type));
        const CXCursor declaration = clang_getTypeDeclaration(type);
        if (clang_Location_isInSystemHeader(clang_getCursorLocation(declaration)) &&
            hls_is_among(name, "size_t ptrdiff_t int8_t int16_t int32_t int64_t uint8_t uint16_t "
                               "uint32_t uint64_t"))
            return name;
        type = clang_getTypedefDeclUnderlyingType(declaration);
    }
    return NULL;
}

static const hls_type *arithmetic_type(CXType written) {
    static const struct {
        enum CXTypeKind kind;
        bool is_signed;
        const char *name;
    } names[] = {{CXType_Char_S, true, "char"},
                 {CXType_Char_U, false, "char"},
                 {CXType_SChar, true, "signed char"},
                 {CXType_UChar, false, "unsigned char"},
                 {CXType_Short, true, "short"},
                 {CXType_UShort, false, "unsigned short"},
                 {CXType_Int, true, "int"},
                 {CXType_UInt, false, "unsigned"},
                 {CXType_Long, true, "long"},
                 {CXType_ULong, false, "unsigned long"},
                 {CXType_LongLong, true, "long long"},
                 {CXType_ULongLong, false, "unsigned long long"},
                 {CXType_Float, true, "float"},
                 {CXType_Double, true, "double"}};
    const enum CXTypeKind kind = clang_getCanonicalType(written).kind;
    for (size_t i = 0; i < VZ_COUNT(names); i++)
        if (names[i].kind == kind) {
            const char *name = standard_name(written);
            hls_type *type = HLS_NEW(hls_type);
            *type = (hls_type){
                kind == CXType_Float || kind == CXType_Double ? HLS_FLOATING : HLS_INTEGRAL,
                name ? name : names[i].name, clang_Type_getSizeOf(written), names[i].is_signed};
            return type;
        }
    return NULL;
}

static const char *record_name(CXCursor declaration) {
    char *name = (char *)hls_spelling(declaration);
    if (!*name) // it may have a name from a typedef
        name = (char *)type_name(clang_getCursorType(declaration));
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return "record";
    return name;
}

static enum CXVisitorResult gather_field(CXCursor field, CXClientData buffer) {
    vz_buffer_append(buffer, &field, sizeof field);
    return CXVisit_Continue;
}

static hls_cursors fields_of(CXType type) {
    VZ_AUTO(vz_buffer_free) vz_buffer found = {0};
    clang_Type_visitFields(type, gather_field, &found);
    const hls_cursors fields = {hls_allocate(found.size), (int)(found.size / sizeof(CXCursor))};
    if (found.size > 0)
        memcpy(fields.at, found.data, found.size);
    return fields;
}

static int64_t alignment_of(const hls_type *type) {
    type = hls_innermost(type);
    if (type->kind != HLS_RECORD)
        return type->size;
    int64_t alignment = VZ_MAX(type->record->alignment, 1);
    HLS_EACH (const hls_field, field, type->record->fields)
        alignment = VZ_MAX(alignment, alignment_of(field->type));
    return alignment;
}

static int64_t round_up(int64_t size, int64_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

// Fills in the fields, and makes sure that C lays them out where clang did.
static void import_fields(hls_importer *importer, CXType source, const hls_type *type) {
    const hls_cursors fields = fields_of(source);
    int64_t end = 0;
    for (int i = 0; i < fields.count; i++) {
        if (clang_getCanonicalType(clang_getCursorType(fields.at[i])).kind ==
            CXType_IncompleteArray)
            break; // a flexible array adds nothing to the size
        hls_field *field = HLS_NEW(hls_field);
        *field = (hls_field){
            hls_spelling(fields.at[i]),
            hls_with_const(hls_import_type(importer, clang_getCursorType(fields.at[i])), false),
            clang_Cursor_getOffsetOfField(fields.at[i]) / 8};
        field->is_anonymous = !*field->name;
        field->name = field->is_anonymous ? hls_format("anonymous_%d", i) : field->name;
        if (clang_Cursor_isBitField(fields.at[i]) || field->type->size == 0 ||
            hls_is_reference(clang_getCursorType(fields.at[i])))
            refuse_type(importer, source,
                        "has a bit-field, a reference, or a member without a size");
        if (field->offset !=
            (type->record->is_union ? 0 : round_up(end, alignment_of(field->type))))
            refuse_type(importer, source, "is packed, has an aligned member or has a base class");
        end = VZ_MAX(end, field->offset + field->type->size);
        hls_push(&type->record->fields, field);
    }
    const int64_t alignment = clang_Type_getAlignOf(source);
    if (alignment > alignment_of(type))
        type->record->alignment = alignment;
    if (alignment != alignment_of(type) || round_up(end, alignment) != type->size)
        refuse_type(importer, source, "is empty, incomplete or packed");
}

static const hls_type *record_type(hls_importer *importer, CXType source) {
    const CXCursor declaration = clang_getTypeDeclaration(source);
    const hls_known *known = hls_recall(importer, declaration);
    if (known)
        return known->made;
    if (!clang_isPODType(source))
        refuse_type(importer, source,
                    "is a C++ class, with a constructor or the like; use a plain struct");
    hls_type *type = HLS_NEW(hls_type);
    *type =
        (hls_type){HLS_RECORD, .size = clang_Type_getSizeOf(source), .record = HLS_NEW(hls_record)};
    type->record->name = record_name(declaration);
    type->record->is_union = declaration.kind == CXCursor_UnionDecl;
    hls_remember(importer, declaration, type);
    import_fields(importer, source, type);
    return type;
}

static bool has_large_enumerator(CXType type) {
    const hls_cursors constants = hls_children(clang_getTypeDeclaration(type));
    for (int i = 0; i < constants.count; i++)
        if (constants.at[i].kind == CXCursor_EnumConstantDecl &&
            clang_getEnumConstantDeclUnsignedValue(constants.at[i]) > INT32_MAX)
            return true;
    return false;
}

static const hls_type *unqualified_type(hls_importer *importer, CXType written) {
    const CXType canonical = clang_getCanonicalType(written);
    const CXType type = written.kind == canonical.kind ? written : canonical;
    switch (type.kind) {
    case CXType_Void:
        return &hls_void;
    case CXType_Bool:
        return &hls_bool;
    case CXType_NullPtr:
        return hls_pointer_to(&hls_void);
    case CXType_Pointer:
    case CXType_LValueReference:
    case CXType_RValueReference:
        return hls_pointer_to(hls_import_type(importer, clang_getPointeeType(type)));
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
        return hls_array_of(hls_import_type(importer, clang_getArrayElementType(type)),
                            VZ_MAX(clang_getArraySize(type), 0));
    case CXType_Record:
        return record_type(importer, canonical);
    case CXType_Enum: {
        const CXType integer = clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type));
        return clang_Type_getSizeOf(integer) == hls_int.size && !has_large_enumerator(type)
                   ? &hls_int
                   : hls_import_type(importer, integer);
    }
    case CXType_VariableArray:
        refuse_type(importer, type, "has a size that is not a constant");
    case CXType_FunctionProto:
        hls_refuse(importer->place, "hardware has no pointers to functions");
    default: {
        const hls_type *arithmetic = arithmetic_type(written);
        if (!arithmetic)
            refuse_type(importer, written, "is not translated");
        return arithmetic;
    }
    }
}

const hls_type *hls_import_type(hls_importer *importer, CXType type) {
    const hls_type *plain = unqualified_type(importer, type);
    return clang_isConstQualifiedType(clang_getCanonicalType(type)) ? hls_with_const(plain, true)
                                                                    : plain;
}

static int find_field(const hls_type *type, const char *name) {
    for (int i = 0; type->kind == HLS_RECORD && i < type->record->fields.count; i++) {
        const hls_field *field = type->record->fields.items[i];
        if (field->is_anonymous ? find_field(field->type, name) >= 0
                                : hls_same_text(field->name, name))
            return i;
    }
    return -1;
}

int64_t hls_field_number(const hls_importer *importer, const hls_type *type, const char *name,
                         bool *is_deeper) {
    const int number = find_field(type, name);
    if (number < 0)
        hls_refuse(importer->place, "'%s' is not a field of fixed size in a plain struct", name);
    *is_deeper = ((const hls_field *)type->record->fields.items[number])->is_anonymous;
    return number;
}
