"""How each family of languages names, binds and imports things: a row of data each."""

import builtins
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from skills.checks.references import imports
from skills.checks.references.imports import Import
from skills.code.languages import LANGUAGES, language_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True, eq=False)
class Dialect:
    """A place in a syntax tree is written `parent` or `parent.field`, by node kind."""

    family: str
    """Code can use the definitions of any language in its own family."""
    names: frozenset[str]
    """The node kinds of identifiers."""
    binds: frozenset[str]
    """Places where a name is declared."""
    scopes: frozenset[str]
    """Node kinds, besides types, that confine the names declared in them."""
    labels: frozenset[str] = frozenset()
    """Places where a name refers to no definition."""
    keys: frozenset[str] = frozenset()
    """Places where a name is a field of the type being constructed."""
    separators: frozenset[str] = _words(". ?.")
    selves: frozenset[str] = _words("this")
    import_kinds: frozenset[str] = frozenset()
    read_import: Callable[[str], Iterable[Import]] = lambda text: ()
    bases: str = r"\b(?:extends|implements)\s+((?:(?!\bimplements\b)[^{])+)"
    """Finds the lists of base types in a type's signature."""
    mixins: str = ""
    """Finds more of them in its body."""
    modules: bool = False
    """A name belongs to a file or folder. Otherwise it belongs to a declared namespace."""
    implicit_self: bool = False
    scattered: bool = False
    """The members of a type may be in several files."""
    dynamic: bool = False
    """Objects may have members that no type declares."""
    conjures: str = ""
    """In a type, the sign that it makes members which are not written out."""
    conjures_exports: str = ""
    """The same in a module."""
    builtins: frozenset[str] = frozenset()


PYTHON = Dialect(
    "python",
    names=_words("identifier"),
    binds=_words(
        "parameters lambda_parameters typed_parameter default_parameter.name pattern_list "
        "typed_default_parameter.name list_splat_pattern dictionary_splat_pattern tuple_pattern "
        "list_pattern assignment.left for_statement.left for_in_clause.left as_pattern_target "
        "named_expression.name function_definition.name class_definition.name splat_pattern"
    ),
    scopes=_words("function_definition lambda"),
    keys=_words("keyword_argument.name"),
    selves=_words("self cls"),
    import_kinds=_words("import_statement import_from_statement"),
    read_import=imports.python,
    bases=r"\((.*)\)",
    modules=True,
    dynamic=True,
    conjures=r"def __getattr(ibute)?__|\bsetattr\((self|cls)|__dict__\.update",
    conjures_exports=r"(?m)^(def )?__getattr__|\bsetattr\(sys|\b(globals|locals)\(\)(\[|\.upd)",
    builtins=frozenset(dir(builtins)),
)

SCRIPT = Dialect(
    "script",
    names=_words(
        "identifier type_identifier property_identifier private_property_identifier "
        "shorthand_property_identifier shorthand_property_identifier_pattern"
    ),
    binds=_words(
        "variable_declarator.name formal_parameters required_parameter.pattern rest_pattern "
        "optional_parameter.pattern arrow_function.parameter object_pattern array_pattern "
        "pair_pattern.value assignment_pattern.left object_assignment_pattern.left class.name "
        "catch_clause.parameter for_in_statement.left function_declaration.name "
        "function_expression.name generator_function_declaration.name class_declaration.name "
        "type_parameter.name type_alias_declaration.name interface_declaration.name "
        "enum_declaration.name mapped_type_clause.name infer_type index_signature.name"
    ),
    scopes=_words(
        "function_declaration function_expression arrow_function method_definition function_type "
        "generator_function generator_function_declaration function_signature method_signature "
        "abstract_method_signature type_alias_declaration"
    ),
    labels=_words(
        "pair.key pair_pattern.key method_definition.name property_signature.name jsx_attribute "
        "method_signature.name public_field_definition.name field_definition.property "
        "export_specifier.alias jsx_closing_element"
    ),
    import_kinds=_words(
        "import_statement export_statement variable_declarator assignment_expression"
    ),
    read_import=imports.script,
    modules=True,
    dynamic=True,
    conjures=r"Object\.(assign|definePropert\w+)\(this\b|\n {2,4}\[\w+: string\]",
    conjures_exports=r"Object\.(assign|definePropert\w+)\((module\.)?exports|exports\["
    r"|module\.exports = (\{[^}]*\.\.\.|(new )?[\w.]+\()|export const \{",
    builtins=_words(
        "fetch Request Response Headers URL URLSearchParams Promise Map Set WeakMap Symbol Event "
        "EventTarget Error Buffer Blob File FormData AbortController AbortSignal TextEncoder "
        "TextDecoder ReadableStream WebSocket crypto performance process window document console "
        "atob btoa structuredClone queueMicrotask setImmediate setTimeout clearTimeout Awaited "
        "Omit Pick Partial Required Record ReturnType Parameters NonNullable NoInfer HeadersInit "
        "BodyInit RequestInit ResponseInit BufferSource JsonWebKey CryptoKey global globalThis "
        "require module exports __dirname __filename describe it test expect beforeEach afterEach"
    ),
)

GO = Dialect(
    "go",
    names=_words("identifier type_identifier field_identifier"),
    binds=_words(
        "parameter_declaration.name variadic_parameter_declaration.name var_spec.name "
        "const_spec.name type_spec.name type_parameter_declaration.name short_var_declaration.left "
        "range_clause.left type_switch_statement.alias receive_statement.left"
    ),
    scopes=_words("function_declaration method_declaration func_literal function_type method_elem"),
    labels=_words("field_declaration.name method_elem.name"),
    keys=_words("keyed_element.key"),
    selves=frozenset(),
    import_kinds=_words("import_spec"),
    read_import=imports.go,
    bases="",
    mixins=r"(?m)^\s+\*?([\w.]+)(?:\[.*\])?\s*(?:`.*`)?\s*(?://.*)?$",
    modules=True,
    scattered=True,
    builtins=_words("min max clear any comparable"),
)

RUST = Dialect(
    "rust",
    names=_words("identifier type_identifier field_identifier shorthand_field_identifier"),
    binds=_words(
        "let_declaration.pattern parameter.pattern closure_parameters tuple_pattern mut_pattern "
        "ref_pattern reference_pattern for_expression.pattern slice_pattern field_pattern.pattern "
        "type_parameter.name function_item.name const_item.name static_item.name struct_item.name "
        "enum_item.name type_item.name tuple_struct_pattern.! field_pattern.name"
    ),
    scopes=_words("function_item closure_expression function_signature_item"),
    labels=_words("attribute lifetime label type_binding.name field_declaration.name"),
    keys=_words("field_initializer.field"),
    separators=_words(". ::"),
    selves=_words("self Self"),
    import_kinds=_words("use_declaration"),
    read_import=imports.rust,
    bases=r"\btrait \w+\s*:(.+)",
    modules=True,
    scattered=True,
    conjures_exports=r"(?m)^(?!macro_rules)[\w:]+! ?[({]",
    builtins=_words("Result Option Box Vec String Some None Ok Err Default drop matches"),
)

JAVA = Dialect(
    "jvm",
    names=_words("identifier type_identifier"),
    binds=_words(
        "variable_declarator.name formal_parameter.name catch_formal_parameter.name resource.name "
        "enhanced_for_statement.name lambda_expression.parameters inferred_parameters "
        "type_parameter instanceof_expression.name type_pattern class_declaration.name "
        "method_declaration.name"
    ),
    scopes=_words(
        "method_declaration constructor_declaration lambda_expression static_initializer"
    ),
    labels=_words("element_value_pair.key package_declaration labeled_statement switch_label"),
    separators=_words(". ::"),
    import_kinds=_words("import_declaration"),
    read_import=imports.java,
    implicit_self=True,
    conjures=r"@(Getter|Setter|Data|Value|Builder|AutoValue|Slf4j)\b",
)

KOTLIN = replace(
    JAVA,
    names=_words("simple_identifier type_identifier interpolated_identifier"),
    binds=_words(
        "variable_declaration parameter class_parameter type_parameter catch_block "
        "function_declaration class_declaration"
    ),
    scopes=_words("function_declaration lambda_literal anonymous_function secondary_constructor"),
    labels=_words("package_header label"),
    keys=_words("value_argument.="),
    separators=_words(". ?. ::"),
    import_kinds=_words("import_header"),
    bases=r":(.+)",
    conjures="",
)

CSHARP = Dialect(
    "csharp",
    names=_words("identifier implicit_parameter"),
    binds=_words(
        "variable_declarator.name parameter.name parameter_list.name foreach_statement.left "
        "catch_declaration.name declaration_expression.name declaration_pattern.name "
        "type_parameter.name local_function_statement.name "
        "tuple_pattern lambda_expression.parameters"
    ),
    scopes=_words(
        "method_declaration constructor_declaration lambda_expression local_function_statement "
        "accessor_declaration operator_declaration delegate_declaration"
    ),
    labels=_words(
        "argument.name attribute_argument.name tuple_element.name namespace_declaration "
        "file_scoped_namespace_declaration anonymous_object_creation_expression.="
    ),
    keys=_words("initializer_expression.="),
    import_kinds=_words("using_directive"),
    read_import=imports.csharp,
    bases=r":((?:(?!\bwhere\b).)+)",
    implicit_self=True,
    scattered=True,
)

C = Dialect(
    "c",
    names=_words("identifier type_identifier field_identifier namespace_identifier"),
    binds=_words(
        "declaration.declarator parameter_declaration.declarator init_declarator.declarator "
        "optional_parameter_declaration.declarator pointer_declarator.declarator preproc_params "
        "array_declarator.declarator function_declarator.declarator reference_declarator "
        "parenthesized_declarator field_declaration.declarator for_range_loop.declarator "
        "type_parameter_declaration enumerator.name structured_binding_declarator"
    ),
    scopes=_words("function_definition lambda_expression preproc_function_def"),
    labels=_words(
        "preproc_ifdef.name preproc_defined field_designator namespace_definition.name "
        "struct_specifier.; class_specifier.;"
    ),
    separators=_words(". -> ::"),
    bases=r"(?<!:):(?!:)(.+)",
    implicit_self=True,
    scattered=True,
)

RUBY = Dialect(
    "ruby",
    names=_words("identifier constant"),
    binds=_words(
        "method_parameters block_parameters lambda_parameters optional_parameter.name "
        "keyword_parameter.name splat_parameter hash_splat_parameter block_parameter "
        "assignment.left operator_assignment.left left_assignment_list destructured_parameter "
        "exception_variable for.pattern"
    ),
    scopes=_words("method singleton_method block do_block lambda program"),
    labels=_words("method.name singleton_method.name setter"),
    separators=_words(". &. ::"),
    selves=_words("self"),
    bases=r"<\s*([\w:]+)",
    mixins=r"(?m)^\s*(?:include|extend|prepend) +([A-Z:][\w:, ]*)",
    implicit_self=True,
    scattered=True,
    dynamic=True,
    conjures=r"\b(method_missing|define_method|class_eval|Struct\.new|DelegateClass)\b",
    builtins=_words(
        "Array BasicObject Class Comparable Date Dir Encoding Enumerable Errno Exception File "
        "Float Hash IO Integer Kernel Logger Math Module NilClass Numeric Object OpenSSL "
        "Proc Process Range Regexp Set Signal Socket String StringIO Struct Symbol Thread Time "
        "Timeout URI Rails ActiveRecord ActiveSupport ActionController Minitest RSpec"
    ),
)

PHP = Dialect(
    "php",
    names=_words("name"),
    binds=_words(
        "simple_parameter.name property_promotion_parameter.name assignment_expression.left "
        "catch_clause.name"
    ),
    scopes=_words("function_definition method_declaration anonymous_function"),
    labels=_words("variable_name argument.name namespace_name method_declaration.name"),
    separators=_words("-> ?-> :: \\"),
    selves=_words("this self static"),
    import_kinds=_words("namespace_use_declaration"),
    read_import=imports.php,
    mixins=r"(?m)^\s+use +([A-Z\\][\w\\, ]*)",
    dynamic=True,
    conjures=r"function __(call|callStatic|get)\b",
)

_BY_LANGUAGE = {
    "python": PYTHON,
    "go": GO,
    "rust": RUST,
    "java": JAVA,
    "kotlin": KOTLIN,
    "ruby": RUBY,
    "csharp": CSHARP,
    "php": PHP,
    "c": C,
    "cpp": C,
    **dict.fromkeys(("javascript", "typescript", "tsx"), SCRIPT),
}


def dialect_of(path: str) -> Dialect | None:
    language = language_of(path)
    return _BY_LANGUAGE.get(language.name) if language else None


def endings_of(family: str) -> list[str]:
    rows = (row for row in LANGUAGES if row.name in _BY_LANGUAGE)
    own = (row for row in rows if _BY_LANGUAGE[row.name].family == family)
    return [f".{extension}" for row in own for extension in row.extensions.split()]
