//! The variables of a ClusterClass.

use serde_json::Value;

use crate::TemplateMetadata;
use crate::schema::{HasSchema, Schema};

object! {
    /// A value that a topology can set and patches can use.
    pub struct ClassVariable {
        /// The variable's name. It cannot be `builtin` or contain a dot.
        required name: String [length(1, 256)],
        /// Whether every Cluster must have a value for it.
        required required: bool,
        /// Labels and annotations for other tools. Prefer `x-metadata` in the schema.
        optional deprecated_v1_beta1_metadata: TemplateMetadata,
        /// Which values it can have.
        required schema: VariableSchema,
    }

    /// Which values a variable can have.
    pub struct VariableSchema {
        /// An OpenAPI v3 schema, in a subset of what CRDs allow.
        required open_api_v3_schema as "openAPIV3Schema": Value [variable_keywords],
    }

    /// Every definition of one variable.
    pub struct ClassVariableStatus {
        /// The variable's name.
        required name: String [length(1, 256)],
        /// Whether the definitions disagree.
        optional definitions_conflict: Option<bool>,
        /// The definitions.
        required definitions: Vec<VariableDefinition> [list(1, 100)],
    }

    /// One definition of a variable.
    pub struct VariableDefinition {
        /// `inline` for the class's own definition, else the name of the patch that supplied it.
        required from: String [length(1, 256)],
        /// Whether every Cluster must have a value for it.
        required required: bool,
        /// Labels and annotations for other tools.
        optional deprecated_v1_beta1_metadata: TemplateMetadata,
        /// Which values it can have.
        required schema: VariableSchema,
    }
}

fn keyword<T: HasSchema>(description: &str) -> Schema {
    T::schema().described(&[description])
}

fn cel_rule() -> Schema {
    let reasons =
        ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];
    Schema::of_type("object")
        .required(
            "rule",
            keyword::<String>("An expression over `self` and `oldSelf`.").length(1, 4096),
        )
        .optional("message", keyword::<String>("What to say when it is false.").length(1, 512))
        .optional(
            "messageExpression",
            keyword::<String>("An expression for that message.").length(1, 1024),
        )
        .optional(
            "reason",
            keyword::<String>("The error's type.").one_of(&reasons).with("default", reasons[0]),
        )
        .optional(
            "fieldPath",
            keyword::<String>("The member to blame, such as `.size`.").length(1, 512),
        )
}

impl Schema {
    /// The keywords of a variable's schema. A CRD cannot be recursive, so nested schemas stay free-form.
    fn variable_keywords(self) -> Self {
        let types = ["object", "array", "string", "integer", "number", "boolean"];
        let rules = keyword::<Vec<Value>>("CEL rules that the value must pass.")
            .with("items", cel_rule().0);
        Self::of_type("object")
            .non_empty()
            .optional("description", keyword::<String>("What the value means.").length(1, 4096))
            .optional("example", keyword::<Value>("A sample value."))
            .optional("type", keyword::<String>("The value's type.").one_of(&types))
            .optional("default", keyword::<Value>("The value to use when none is given."))
            .optional("enum", keyword::<Vec<Value>>("The only values allowed.").list(0, 100))
            .optional(
                "properties",
                keyword::<Value>("The schemas of an object's members, by name."),
            )
            .optional("additionalProperties", keyword::<Value>("The schema of a map's values."))
            .optional("minProperties", keyword::<i64>("The fewest members of an object."))
            .optional("maxProperties", keyword::<i64>("The most members of an object."))
            .optional(
                "required",
                keyword::<Vec<String>>("Members that must be there.")
                    .list(1, 1000)
                    .item_length(1, 256),
            )
            .optional("items", keyword::<Value>("The schema of a list's entries."))
            .optional("minItems", keyword::<i64>("The fewest entries of a list."))
            .optional("maxItems", keyword::<i64>("The most entries of a list."))
            .optional("uniqueItems", keyword::<bool>("Whether a list's entries must differ."))
            .optional(
                "format",
                keyword::<String>("A string's format, such as `ipv4`.").length(1, 32),
            )
            .optional("minLength", keyword::<i64>("The fewest characters of a string."))
            .optional("maxLength", keyword::<i64>("The most characters of a string."))
            .optional(
                "pattern",
                keyword::<String>("A regular expression that a string must match.").length(1, 512),
            )
            .optional("minimum", keyword::<i64>("The lower bound of a number."))
            .optional(
                "exclusiveMinimum",
                keyword::<bool>("Whether the lower bound itself is refused."),
            )
            .optional("maximum", keyword::<i64>("The upper bound of a number."))
            .optional(
                "exclusiveMaximum",
                keyword::<bool>("Whether the upper bound itself is refused."),
            )
            .optional("allOf", keyword::<Value>("Schemas that must all fit."))
            .optional("anyOf", keyword::<Value>("Schemas of which at least one must fit."))
            .optional("oneOf", keyword::<Value>("Schemas of which exactly one must fit."))
            .optional("not", keyword::<Value>("A schema that must not fit."))
            .optional(
                "x-kubernetes-int-or-string",
                keyword::<bool>("Allows an integer or a string."),
            )
            .optional(
                "x-kubernetes-preserve-unknown-fields",
                keyword::<bool>("Allows members that have no schema."),
            )
            .optional("x-kubernetes-validations", rules.keyed_list(1, 100, &["rule"]))
            .optional(
                "x-metadata",
                keyword::<TemplateMetadata>("Labels and annotations for other tools."),
            )
    }
}
