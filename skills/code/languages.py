"""The languages, a row of data each. Node kinds and field names are those of tree-sitter."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Form:
    """One way to write a definition."""

    kind: str
    name: str = "name"
    """The way to its names: steps between slashes, each a field or else a child's node kind."""
    members: bool = False
    """It holds further definitions."""
    open: bool = False
    """Its members, or else it itself, are public without a keyword that says so."""
    owner: str = ""
    """The way to the type that it belongs to, where it is written outside of that type."""
    needs: str = ""
    """A field without which the node only mentions the name."""


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    """Also the name of its grammar."""
    extensions: str
    forms: Mapping[str, Form] = field(default_factory=dict, repr=False)
    through: str = ""
    """Node kinds that group definitions and add nothing to them."""
    wrappers: str = ""
    """Node kinds that belong to the definition inside them, as a decorator does."""
    exposed: str = ""
    """A pattern that must precede the name of a public definition."""
    hidden: str = ""
    """A pattern that precedes the name of a private one."""
    hidden_name: str = ""
    export_list: str = ""
    """A pattern that finds names which are made public apart from their definitions."""
    noise: str = ""
    """A pattern for what the grammar cannot read and does not need. Its group is blanked."""
    sections: str = ""
    """The node kind of a lone `private` or `public` that governs the members after it."""


FUNCTION, CONSTANT, VARIABLE, FIELD, TYPE = map(
    Form, ("function", "constant", "variable", "field", "type")
)
CLASS, STRUCT = Form("class", members=True), Form("struct", members=True)
INTERFACE, ENUM = Form("interface", members=True, open=True), Form("enum", members=True, open=True)

PYTHON = Language(
    "python",
    "py pyi pyw",
    {
        "function_definition": FUNCTION,
        "class_definition": CLASS,
        "assignment": Form("variable", "left"),
        "type_alias_statement": Form("type", "left/identifier"),
    },
    through="block if_statement elif_clause else_clause try_statement except_clause "
    "finally_clause with_statement expression_statement",
    wrappers="decorated_definition",
    hidden_name=r"_(?!_.*__$)",
)

JAVASCRIPT = Language(
    "javascript",
    "js jsx mjs cjs",
    {
        "function_declaration": FUNCTION,
        "generator_function_declaration": FUNCTION,
        "class_declaration": replace(CLASS, open=True),
        "method_definition": FUNCTION,
        "field_definition": Form("field", "property"),
        "variable_declarator": VARIABLE,
        "pair": Form("entry", "key"),
        "assignment_expression": Form("variable", "left/property", owner="left/object"),
    },
    through="class_body expression_statement",
    wrappers="export_statement lexical_declaration variable_declaration",
    exposed=r"\bexports?\b",
    hidden=r"\bprivate\b",
    hidden_name="#",
    export_list=r"(?m)^(?:export(?: type| default| =)?|(?:module\.)?exports(?:\.\w+)? =) "
    r"(\{[^}]*\}|[\w$]+(?=;?\r?$))",
)

TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    extensions="ts mts cts",
    forms={
        **JAVASCRIPT.forms,
        "abstract_class_declaration": replace(CLASS, open=True),
        "interface_declaration": INTERFACE,
        "enum_declaration": ENUM,
        "enum_assignment": CONSTANT,
        "property_identifier": Form("constant", ""),
        "internal_module": Form("module", members=True),
        "type_alias_declaration": TYPE,
        "function_signature": FUNCTION,
        "method_signature": FUNCTION,
        "abstract_method_signature": FUNCTION,
        "public_field_definition": FIELD,
        "property_signature": FIELD,
    },
    through=f"{JAVASCRIPT.through} interface_body enum_body statement_block",
    wrappers=f"{JAVASCRIPT.wrappers} ambient_declaration",
)

GO = Language(
    "go",
    "go",
    {
        "function_declaration": FUNCTION,
        "method_declaration": Form("function", owner="receiver/parameter_declaration/type"),
        "type_spec": Form("type", members=True),
        "type_alias": TYPE,
        "const_spec": CONSTANT,
        "var_spec": VARIABLE,
        "method_elem": FUNCTION,
        "field_declaration": FIELD,
    },
    through="type_declaration const_declaration var_declaration var_spec_list struct_type "
    "field_declaration_list interface_type",
    hidden_name="[^A-Z]",
)

RUST = Language(
    "rust",
    "rs",
    {
        "function_item": FUNCTION,
        "function_signature_item": FUNCTION,
        "struct_item": STRUCT,
        "union_item": STRUCT,
        "enum_item": ENUM,
        "enum_variant": CONSTANT,
        "trait_item": Form("trait", members=True, open=True),
        "impl_item": Form("impl", "type", members=True),
        "mod_item": Form("module", members=True),
        "field_declaration": FIELD,
        "const_item": CONSTANT,
        "static_item": VARIABLE,
        "type_item": TYPE,
        "associated_type": TYPE,
        "macro_definition": Form("macro"),
    },
    through="declaration_list field_declaration_list enum_variant_list foreign_mod_item",
    exposed=r"\bpub\b(?!\()|\bimpl\b",
)

JAVA = Language(
    "java",
    "java",
    {
        "class_declaration": CLASS,
        "record_declaration": CLASS,
        "interface_declaration": INTERFACE,
        "annotation_type_declaration": INTERFACE,
        "enum_declaration": Form("enum", members=True),
        "enum_constant": Form("constant", open=True),
        "method_declaration": FUNCTION,
        "constructor_declaration": Form("constructor"),
        "annotation_type_element_declaration": FUNCTION,
        "field_declaration": Form("field", "declarator/name"),
        "constant_declaration": Form("constant", "declarator/name"),
    },
    through="class_body interface_body enum_body enum_body_declarations annotation_type_body",
    exposed=r"\b(public|protected)\b",
    hidden=r"\bprivate\b",
)

_CSHARP_FIELD = Form("field", "variable_declaration/variable_declarator/name")
CSHARP = Language(
    "csharp",
    "cs",
    {
        "class_declaration": CLASS,
        "record_declaration": CLASS,
        "struct_declaration": STRUCT,
        "interface_declaration": INTERFACE,
        "enum_declaration": ENUM,
        "enum_member_declaration": CONSTANT,
        "delegate_declaration": TYPE,
        "method_declaration": FUNCTION,
        "constructor_declaration": Form("constructor"),
        "property_declaration": Form("property"),
        "event_declaration": FIELD,
        "field_declaration": _CSHARP_FIELD,
        "event_field_declaration": _CSHARP_FIELD,
    },
    through="namespace_declaration declaration_list enum_member_declaration_list preproc_if "
    "preproc_else preproc_elif",
    exposed=r"\b(public|protected)\b",
    hidden=r"\bprivate\b",
)

C = Language(
    "c",
    "c",
    {
        "function_definition": Form("function", "declarator"),
        "declaration": Form("variable", "declarator"),
        "field_declaration": Form("field", "declarator"),
        "type_definition": Form("type", "declarator", members=True),
        "struct_specifier": replace(STRUCT, needs="body"),
        "union_specifier": replace(STRUCT, needs="body"),
        "enum_specifier": replace(ENUM, needs="body"),
        "enumerator": CONSTANT,
        "preproc_def": Form("macro"),
        "preproc_function_def": Form("macro"),
    },
    through="preproc_if preproc_ifdef preproc_else preproc_elif preproc_elifdef enumerator_list "
    "field_declaration_list linkage_specification declaration_list",
    hidden=r"\bstatic\b",
)

CPP = replace(
    C,
    name="cpp",
    extensions="cc cpp cxx h hh hpp hxx ipp inl",
    forms={**C.forms, "class_specifier": replace(CLASS, needs="body"), "alias_declaration": TYPE},
    through=f"{C.through} namespace_definition",
    wrappers="template_declaration",
    noise=r"\b(?:class|struct) +([A-Z][A-Z\d]*_[A-Z\d_]+) +(?!final\b)\w+\s*(?:final\s*)?[:{]",
    sections="access_specifier",
)

RUBY = Language(
    "ruby",
    "rb rake gemspec",
    {
        "method": FUNCTION,
        "singleton_method": FUNCTION,
        "alias": FUNCTION,
        "class": CLASS,
        "module": Form("module", members=True),
        "assignment": Form("constant", "constant"),
    },
    through="body_statement singleton_class if unless then else begin",
    wrappers="call argument_list",
    hidden=r"\bprivate\b",
    sections="identifier",
)

PHP = Language(
    "php",
    "php",
    {
        "function_definition": FUNCTION,
        "method_declaration": FUNCTION,
        "class_declaration": CLASS,
        "interface_declaration": INTERFACE,
        "trait_declaration": Form("trait", members=True),
        "enum_declaration": ENUM,
        "enum_case": CONSTANT,
        "const_declaration": Form("constant", "const_element/name"),
        "property_declaration": Form("field", "property_element/name/name"),
    },
    through="namespace_definition compound_statement declaration_list enum_declaration_list "
    "if_statement",
    hidden=r"\bprivate\b",
)

KOTLIN = Language(
    "kotlin",
    "kt kts",
    {
        "function_declaration": Form("function", "simple_identifier"),
        "class_declaration": Form("class", "type_identifier", members=True),
        "object_declaration": Form("object", "type_identifier", members=True),
        "property_declaration": Form("property", "variable_declaration/simple_identifier"),
        "class_parameter": Form("property", "simple_identifier"),
        "enum_entry": Form("constant", "simple_identifier"),
        "type_alias": Form("type", "type_identifier"),
    },
    through="class_body enum_class_body companion_object primary_constructor",
    hidden=r"\b(private|internal)\b",
)

LANGUAGES = (
    *(PYTHON, JAVASCRIPT, TYPESCRIPT, GO, RUST, JAVA, CSHARP, C, CPP, RUBY, PHP, KOTLIN),
    replace(TYPESCRIPT, name="tsx", extensions="tsx"),
    # Of these only the syntax is known.
    Language("bash", "sh bash"),
    Language("css", "css"),
    Language("dart", "dart"),
    Language("elixir", "ex exs"),
    Language("haskell", "hs"),
    Language("hcl", "tf hcl"),
    Language("html", "html htm"),
    Language("json", "json"),
    Language("lua", "lua"),
    Language("nix", "nix"),
    Language("scala", "scala sc sbt"),
    Language("solidity", "sol"),
    Language("swift", "swift"),
    Language("yaml", "yml yaml"),
)
_BY_EXTENSION = {ending: row for row in LANGUAGES for ending in row.extensions.split()}


def language_of(path: str) -> Language | None:
    """By the file's extension. A `.h` file is read as C++, which covers nearly all of C."""
    _, dot, extension = path.rpartition(".")
    return _BY_EXTENSION.get(extension.lower()) if dot else None


def is_code(path: str) -> bool:
    """Whether it is in a language whose definitions are read."""
    language = language_of(path)
    return bool(language and language.forms)
