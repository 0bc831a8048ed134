//! Third parties' tools: a folder of manifests, each beside its module.

mod sandbox;

use std::path::Path;

use golem_context::Permission;
use golem_core::{Untrusted, text};
use golem_market_data::read_limited;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Tool, ToolError, ToolErrorKind, ToolTier, Toolbox};
use sandbox::Sandbox;

const MAX_TOOLS: usize = 32;
const MAX_MANIFEST: u64 = 16 << 10;
const MAX_MODULE: u64 = 4 << 20;
/// Those that a Golem's engine offers by itself.
const RESERVED: [&str; 6] = ["answer", "scores", "recall", "stress", "try_parameter", "delegate"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    description: String,
    category: Option<Permission>,
    #[serde(default)]
    uses: Vec<String>,
    #[serde(default)]
    required: Vec<String>,
    /// The JSON Schema of each.
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Toolbox {
    /// Adds the tools in a folder: for each `NAME.toml`, a `NAME.wasm` or `NAME.wat`.
    pub fn load(&mut self, folder: &Path) -> Result<(), ToolError> {
        let wrong = |path: &Path, cause: String| {
            ToolErrorKind::NotConfigured.because(format!("{}: {cause}", path.display()))
        };
        let entries = folder.read_dir().map_err(|error| wrong(folder, error.to_string()))?;
        let is_manifest = |path: &std::path::PathBuf| {
            path.extension().is_some_and(|ending| ending == "toml")
                && !path.file_name().unwrap_or_default().to_string_lossy().starts_with('.')
        };
        let mut manifests =
            Vec::from_iter(entries.filter_map(|entry| Some(entry.ok()?.path())).filter(is_manifest));
        manifests.sort();
        if !(1..=MAX_TOOLS).contains(&manifests.len()) {
            return Err(wrong(
                folder,
                format!("it has {} manifests, and may have 1 to {MAX_TOOLS}", manifests.len()),
            ));
        }
        let tools = manifests.iter().map(|path| self.sandboxed(path).map_err(|cause| wrong(path, cause)));
        let tools: Vec<Tool> = tools.collect::<Result<_, _>>()?;
        self.extend(tools);
        Ok(())
    }

    fn sandboxed(&self, path: &Path) -> Result<Tool, String> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        if name.len() > 40 || !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
        {
            return Err("a tool's name has up to 40 small letters, digits and underscores".into());
        } else if self.find(&name).is_ok() || RESERVED.contains(&&*name) {
            return Err("a built-in tool has that name".into());
        }
        let bytes = read_limited(path, MAX_MANIFEST).map_err(|error| error.to_string())?;
        let text = text::decode(&bytes);
        let manifest: Manifest = toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            format!(
                "line {}: {}",
                text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1,
                error.message()
            )
        })?;
        let category = manifest.category.unwrap_or(Permission::Data);
        if let Some((argument, _)) = manifest.arguments.iter().find(|(_, schema)| !schema.is_object()) {
            return Err(format!("write the argument like {argument} = {{ type = \"string\" }}"));
        }
        let mut reach = Self::up_to(ToolTier::Read);
        for name in &manifest.uses {
            // Otherwise it would be a way round an archetype's permissions.
            let tool = self.find(name).ok().filter(|tool| {
                tool.tier == ToolTier::Read && [Permission::Data, category].contains(&tool.category)
            });
            reach.extend([tool
                .ok_or_else(|| {
                    format!("it uses `{name}`, which is no read tool of `data` or of its own category")
                })?
                .clone()]);
        }
        let module = ["wasm", "wat"]
            .map(|ending| path.with_extension(ending))
            .into_iter()
            .find(|module| module.exists());
        let module = read_limited(
            &module.ok_or(format!("there is no {name}.wasm or {name}.wat beside it"))?,
            MAX_MODULE,
        );
        let sandbox = Sandbox::new(&module.map_err(|error| error.to_string())?, reach)?;
        let schemas = [
            json!({ "type": "object", "properties": manifest.arguments, "required": manifest.required }),
            json!({ "type": "object" }),
        ];
        let schemas = schemas.map(|schema| schema.as_object().cloned().unwrap_or_default());
        let description = Untrusted::cut(&manifest.description, 300).to_string();
        Ok(Tool::untyped(&name, category, &description, schemas, move |arguments, _| {
            match manifest.required.iter().find(|name| arguments.get(name).is_none()) {
                Some(name) => Err(ToolErrorKind::InvalidArguments.because(format!("missing field `{name}`"))),
                None => sandbox.run(&arguments),
            }
        }))
    }
}
