//! One tool.

use std::sync::Arc;

use golem_context::Permission;
use golem_core::{Untrusted, text};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::{ReplaceBoolSchemas, RestrictFormats};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{ToolError, ToolErrorKind};

const MAX_ARGUMENTS: usize = 1 << 20;

/// How much a tool can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolTier {
    /// Nothing.
    Read,
    /// Files, or what a Golem is told. It moves no money.
    Write,
    /// It can move money, or add risk.
    Privileged,
}

/// Hears of the share of a long call that is done.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);
type Run = dyn Fn(Value, Progress<'_>) -> Result<Value, ToolError> + Send + Sync;

/// The arguments of a tool that takes none.
#[derive(Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct Nothing {}

/// Something that can be called by name with a JSON object, and gives one.
#[derive(Clone, Serialize)]
pub struct Tool {
    /// What it is called by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// Who may use it.
    pub category: Permission,
    /// What it can change.
    pub tier: ToolTier,
    /// The JSON Schema of its arguments.
    pub input_schema: Map<String, Value>,
    /// That of its result.
    pub output_schema: Map<String, Value>,
    #[serde(skip)]
    run: Arc<Run>,
}

/// In the plainest form, since clients and providers each know a different part of JSON Schema.
fn schema<T: JsonSchema>(settings: SchemaSettings) -> Map<String, Value> {
    let mut plain = ReplaceBoolSchemas::default();
    plain.skip_additional_properties = true;
    let settings = settings
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RestrictFormats::default())
        .with_transform(plain);
    let Value::Object(mut schema) = settings.into_generator().into_root_schema_for::<T>().to_value() else {
        unreachable!("it is a struct's")
    };
    schema.retain(|key, _| !["$schema", "title", "description"].contains(&key.as_str()));
    schema.entry("properties").or_insert(json!({}));
    schema
}

impl Tool {
    /// A read tool, whose schemas are those of its argument and result.
    pub fn new<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        name: &str,
        category: Permission,
        description: &str,
        run: impl Fn(A, Progress<'_>) -> Result<R, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let schemas =
            [schema::<A>(SchemaSettings::draft07()), schema::<R>(SchemaSettings::draft07().for_serialize())];
        Self::untyped(name, category, description, schemas, move |arguments, progress| {
            let arguments = serde_path_to_error::deserialize(arguments)
                .map_err(|error| ToolErrorKind::InvalidArguments.because(error))?;
            Ok(json!(run(arguments, progress)?))
        })
    }

    pub(crate) fn untyped(
        name: &str,
        category: Permission,
        description: &str,
        [mut input_schema, output_schema]: [Map<String, Value>; 2],
        run: impl Fn(Value, Progress<'_>) -> Result<Value, ToolError> + Send + Sync + 'static,
    ) -> Self {
        input_schema.insert("additionalProperties".into(), false.into());
        Self {
            name: name.into(),
            description: description.into(),
            category,
            tier: ToolTier::Read,
            input_schema,
            output_schema,
            run: Arc::new(run),
        }
    }

    /// The same in another tier.
    pub fn in_tier(self, tier: ToolTier) -> Self {
        Self { tier, ..self }
    }

    pub(crate) fn call(&self, arguments: Value, progress: Progress<'_>) -> Result<Value, ToolError> {
        let arguments = if arguments.is_null() { json!({}) } else { arguments };
        let given = arguments
            .as_object()
            .ok_or_else(|| ToolErrorKind::InvalidArguments.because("the arguments must be a JSON object"))?;
        let known = || {
            self.input_schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str())
        };
        if let Some(stray) = given.keys().find(|key| known().all(|name| name != *key)) {
            let help = match text::suggest(stray, known()) {
                Some(name) => format!("did you mean `{name}`?"),
                None => format!("it takes: {}", Vec::from_iter(known()).join(", ")),
            };
            return Err(ToolErrorKind::InvalidArguments.because(format!(
                "{} has no argument `{}`; {help}",
                self.name,
                Untrusted::excerpt(stray)
            )));
        } else if arguments.to_string().len() > MAX_ARGUMENTS {
            return Err(ToolErrorKind::LimitExceeded.because("the arguments are over 1 MB"));
        }
        (self.run)(arguments, progress)
    }
}
