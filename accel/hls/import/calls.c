#include "accel/hls/import/importer.h"

#include <string.h>

// The functions of C11's <math.h> for double. Those for float end in f.
static const char mathematics[] =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 "
    "fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 "
    "log1p log2 logb lrint lround modf nearbyint nextafter pow remainder remquo rint round scalbn "
    "sin sinh sqrt tan tanh tgamma trunc";
static const char classifications[] = "isnan isinf isfinite isnormal signbit";

static CXType parameter_type(CXCursor function, int position) {
    return clang_getArgType(clang_getCursorType(function), (unsigned)position);
}

// Which function of C's library an overload of C++'s stands for, or NULL.
static const char *library_name(CXCursor declaration, const hls_type *result) {
    const char *name = hls_spelling(declaration);
    const bool takes_float =
        clang_getCanonicalType(parameter_type(declaration, 0)).kind == CXType_Float;
    const bool is_single = result->kind == HLS_FLOATING ? result->size == 4 : takes_float;
    if (hls_is_among(name, "abs labs llabs"))
        name = result->kind == HLS_FLOATING ? "fabs" : result->size == 8 ? "llabs" : "abs";
    if (hls_is_among(name, mathematics))
        return is_single ? hls_format("%sf", name) : name;
    const int stem = (int)strlen(name) - 1;
    const bool is_known =
        (name[stem] == 'f' && hls_is_among(hls_format("%.*s", stem, name), mathematics)) ||
        hls_is_among(name, classifications) || hls_is_among(name, "abs llabs memcpy memset");
    return is_known ? name : NULL;
}

static void describe_library_function(hls_importer *importer, CXCursor declaration,
                                      hls_function *function) {
    const char *name = function->name;
    if (hls_is_marked(declaration, "warp"))
        hls_refuse(importer->place,
                   "%s needs the threads of a warp to run in step; use shared memory and "
                   "__syncthreads()",
                   name);
    if (hls_is_among(name, "printf malloc free"))
        hls_refuse(importer->place, "%s needs an operating system, which hardware lacks", name);
    if (!clang_Location_isInSystemHeader(clang_getCursorLocation(declaration)) &&
        !hls_is_built_in(declaration))
        hls_refuse(importer->place, "%s is not defined in this file or its headers", name);
    if (!(function->name = library_name(declaration, function->result)))
        hls_refuse(importer->place, "the library function %s is not translated", name);
    function->header = hls_is_among(function->name, "abs llabs")       ? "stdlib.h"
                       : hls_is_among(function->name, "memcpy memset") ? "string.h"
                                                                       : "math.h";
}

static const char *function_name(const hls_function *function, CXCursor declaration) {
    static const char *const operators[][2] = {{"+", "add"},       {"-", "subtract"},
                                               {"*", "multiply"},  {"/", "divide"},
                                               {"==", "is_equal"}, {"<", "is_less"}};
    const char *name = function->name;
    if (strncmp(name, "operator", 8) == 0 && strpbrk(name, "+-*/%<>=!&|^~([ ")) {
        for (size_t i = 0; i < VZ_COUNT(operators); i++)
            if (hls_same_text(name + 8, operators[i][0]))
                return i == 1 && function->parameters.count == 1 ? "negate" : operators[i][1];
        return "operation";
    }
    if (!hls_is_built_in(declaration))
        return name;
    name += strncmp(name, "__cuda_", 7) == 0 ? 7 : strspn(name, "_");
    if (!function->is_atomic && !hls_is_among(name, "min max"))
        return name;
    char *typed = hls_format("%s_%s", name, function->result->name);
    for (char *blank; (blank = strchr(typed, ' '));)
        *blank = '_';
    return typed;
}

static void import_definition(hls_importer *importer, CXCursor definition, hls_function *function) {
    const hls_reading caller = importer->reading;
    hls_check_errors(importer, definition);
    if (clang_Cursor_isVariadic(definition))
        hls_refuse(importer->place, "%s takes a variable number of arguments", function->name);
    importer->reading =
        (hls_reading){hls_print_body(definition), clang_getCursorResultType(definition),
                      hls_find_remarks(importer, definition)};
    if (definition.kind == CXCursor_CXXMethod && !clang_CXXMethod_isStatic(definition)) {
        const hls_type *owner = hls_import_type(
            importer, clang_getCursorType(clang_getCursorSemanticParent(definition)));
        importer->reading.self = hls_new_variable(
            "self", hls_pointer_to(hls_with_const(owner, clang_CXXMethod_isConst(definition))));
        hls_push(&function->parameters, importer->reading.self);
    }
    for (int i = 0; i < clang_Cursor_getNumArguments(definition); i++)
        hls_push(&function->parameters,
                 hls_import_parameter(importer, clang_Cursor_getArgument(definition, (unsigned)i)));
    const hls_cursors children = hls_children(definition);
    if (children.count == 0 || children.at[children.count - 1].kind != CXCursor_CompoundStmt)
        hls_unsupported(importer);
    function->body = hls_import_block(importer, children.at[children.count - 1]);
    function->is_atomic = hls_is_marked(definition, "atomic");
    function->is_built_in = hls_is_built_in(definition);
    function->name = function_name(function, definition);
    importer->reading = caller;
}

// Whether a function is one of C++'s standard library, whose definition is not to be translated.
static bool is_standard(CXCursor definition) {
    if (!clang_Location_isInSystemHeader(clang_getCursorLocation(definition)) ||
        hls_is_built_in(definition))
        return false;
    for (CXCursor scope = definition; clang_isDeclaration(scope.kind);
         scope = clang_getCursorSemanticParent(scope))
        if (scope.kind == CXCursor_Namespace && hls_same_text(hls_spelling(scope), "std"))
            return true;
    return false;
}

hls_function *hls_import_function(hls_importer *importer, CXCursor declaration) {
    hls_known *known = hls_recall(importer, declaration);
    if (known && known->is_open)
        hls_refuse(importer->place, "%s calls itself, and hardware has no stack for recursion",
                   hls_spelling(declaration));
    if (known)
        return known->made;
    const hls_place call = importer->place;
    const CXCursor definition = clang_getCursorDefinition(declaration);
    hls_function *function = HLS_NEW(hls_function);
    function->name = hls_spelling(declaration);
    function->place = hls_place_of(clang_Cursor_isNull(definition) ? declaration : definition);
    function->result =
        hls_with_const(hls_import_type(importer, clang_getCursorResultType(declaration)), false);
    known = hls_remember(importer, declaration, function);
    known->is_open = true;
    if (clang_Cursor_isNull(definition) || is_standard(definition))
        describe_library_function(importer, declaration, function);
    else
        import_definition(importer, definition, function);
    known->is_open = false;
    importer->place = call;
    return function;
}

static hls_node *argument(hls_importer *importer, CXCursor call, int position) {
    return hls_import_expression(importer, clang_Cursor_getArgument(call, (unsigned)position));
}

// Plain structs are copied and zeroed by constructors that do nothing else.
static hls_node *import_construction(hls_importer *importer, CXCursor cursor, CXCursor callee) {
    const hls_type *type = hls_import_type(importer, clang_getCursorType(cursor));
    const int count = clang_Cursor_getNumArguments(cursor);
    if (type->kind != HLS_RECORD || count > 1 ||
        (callee.kind == CXCursor_Constructor && !clang_CXXMethod_isDefaulted(callee)))
        hls_refuse(importer->place, "constructors are not translated; use a list in braces");
    if (count == 1)
        return argument(importer, cursor, 0);
    hls_skip_to(importer, "(");
    hls_expect(importer, "()");
    return hls_zero(type);
}

// The operands of an overloaded operator.
static void read_operands(hls_importer *importer, CXCursor cursor, const char *operation,
                          hls_node *call) {
    const int count = clang_Cursor_getNumArguments(cursor);
    const bool is_bracket = hls_is_among(operation, "() []");
    if (count == 1 && !is_bracket)
        hls_expect(importer, operation);
    for (int i = 0; i < count; i++) {
        hls_append(call, argument(importer, cursor, i));
        if (i == 0 && (is_bracket || count == 2))
            hls_expect(importer, is_bracket ? hls_format("%c", *operation) : operation);
        else if (i + 1 < count)
            hls_expect(importer, ",");
    }
    if (is_bracket)
        hls_expect(importer, operation + 1);
}

static void read_arguments(hls_importer *importer, CXCursor cursor, bool has_self, hls_node *call) {
    if (has_self)
        hls_append(call, hls_import_expression(importer, hls_operands(cursor).at[0]));
    else
        hls_skip_word(importer);
    hls_expect(importer, "(");
    for (int i = 0; i < clang_Cursor_getNumArguments(cursor); i++) {
        if (i > 0 ? hls_accept(importer, ",") : !hls_peek(importer, ")")) {
            hls_append(call, argument(importer, cursor, i));
            continue;
        }
        hls_node *value =
            hls_import_constant(importer, clang_Cursor_getArgument(cursor, (unsigned)i));
        if (!value)
            hls_refuse(importer->place, "a default argument must be a number");
        hls_append(call, value);
    }
    hls_expect(importer, ")");
}

// A call that leaves no call behind, or NULL.
static hls_node *import_special(hls_importer *importer, CXCursor cursor, CXCursor callee) {
    const char *name = hls_spelling(callee);
    if (clang_Cursor_isNull(callee) || callee.kind == CXCursor_Constructor)
        return import_construction(importer, cursor, callee);
    if (callee.kind != CXCursor_FunctionDecl && callee.kind != CXCursor_CXXMethod)
        hls_refuse(importer->place, "only a function can be called, and only by its name");
    hls_node *made = NULL;
    if (hls_same_text(name, "operator=") && clang_CXXMethod_isDefaulted(callee)) {
        made = hls_block();
        read_operands(importer, cursor, "=", made);
        if (!hls_is_lvalue(made->kids[0]))
            hls_unsupported(importer);
        return hls_assign(made->kids[0], "=", made->kids[1]);
    }
    if (hls_same_text(name, "__builtin_expect")) {
        made = hls_block();
        read_arguments(importer, cursor, false, made);
        return hls_convert(made->kids[0], &hls_long);
    }
    if (hls_same_text(name, "__syncthreads"))
        made = hls_make(HLS_BARRIER, NULL);
    else if (strncmp(name, "__builtin_", 10) == 0 ||
             hls_is_among(name, "infinity quiet_NaN epsilon lowest") ||
             (callee.kind == CXCursor_CXXMethod && hls_is_among(name, "min max")))
        made = hls_import_constant(importer, cursor);
    if (made) {
        hls_skip_word(importer);
        hls_expect(importer, "(");
        hls_skip_to(importer, ")");
        hls_expect(importer, ")");
    }
    return made;
}

hls_node *hls_import_call(hls_importer *importer, CXCursor cursor) {
    const CXCursor callee = clang_getCursorReferenced(cursor);
    hls_node *call = import_special(importer, cursor, callee);
    if (call)
        return call;
    call = hls_make(HLS_CALL, NULL);
    call->function = hls_import_function(importer, callee);
    call->type = call->function->result;
    const char *name = hls_spelling(callee);
    const bool has_self = callee.kind == CXCursor_CXXMethod && !clang_CXXMethod_isStatic(callee);
    if (strncmp(name, "operator", 8) == 0 && name[8] && strchr("+-*/%<>=!&|^~([", name[8]))
        read_operands(importer, cursor, name + 8, call);
    else
        read_arguments(importer, cursor, has_self, call);
    if (strncmp(name, "operator", 8) == 0 && hls_is_among(name + 8, HLS_ASSIGNMENTS))
        call->text = name + 8; // its right operand comes first
    for (int i = 0; i < call->count; i++) {
        const CXType type = parameter_type(callee, i - has_self);
        if (i == 0 && has_self)
            call->kids[i] = hls_address(call->kids[i]);
        else if (call->function->body)
            call->kids[i] = hls_pass_as(importer, call->kids[i], type);
        else if (hls_is_among(name, classifications) && hls_is_integer(call->kids[i]->type))
            hls_refuse(importer->place, "%s needs a floating-point argument", name);
    }
    if (!call->function->body && hls_is_among(name, classifications)) {
        call->type = &hls_int; // any value but 0 is true in C
        return hls_binary(call, "!=", hls_number(0));
    }
    return hls_is_reference(clang_getCursorResultType(callee)) ? hls_index(call, hls_number(0))
                                                               : call;
}
