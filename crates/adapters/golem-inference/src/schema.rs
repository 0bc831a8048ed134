//! JSON Schemas as providers of structured output take them.

use serde_json::{Map, Value};

/// The keywords that Claude's structured output refuses.
const BOUNDS: [&str; 10] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
];

/// Visits a schema and each one inside it. A property that is named like a keyword is not taken for one.
fn visit(schema: &mut Value, change: fn(&mut Map<String, Value>)) {
    let Some(keywords) = schema.as_object_mut() else { return };
    change(keywords);
    for (keyword, inner) in keywords {
        match (keyword.as_str(), inner) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|schema| visit(schema, change));
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(listed)) => {
                listed.iter_mut().for_each(|schema| visit(schema, change));
            }
            ("items" | "additionalProperties", inner) => visit(inner, change),
            _ => {}
        }
    }
}

/// Moves each bound into its description, where a model still reads it.
pub(crate) fn without_bounds(schema: &mut Value) {
    visit(schema, |keywords| {
        let bounds = BOUNDS.iter().filter_map(|bound| Some(format!("{bound} {}", keywords.remove(*bound)?)));
        let bounds = Vec::from_iter(bounds).join(", ");
        if !bounds.is_empty() {
            let about = keywords.get("description").and_then(Value::as_str).unwrap_or_default();
            keywords.insert("description".into(), format!("{about} ({bounds})").trim_start().into());
        }
    });
}

/// Anthropic wants each object to say that it has no other fields.
pub(crate) fn closed(schema: &mut Value) {
    visit(schema, |keywords| {
        if keywords.contains_key("properties") {
            keywords.entry("additionalProperties").or_insert(false.into());
        }
    });
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_bound_moves_into_its_description_and_a_property_of_that_name_stays() {
        let mut schema =
            json!({ "properties": { "minimum": { "items": { "description": "Days", "maximum": 9 } } } });
        super::without_bounds(&mut schema);
        assert_eq!(
            schema,
            json!({ "properties": { "minimum": { "items": { "description": "Days (maximum 9)" } } } })
        );
    }
}
