//! Reading a scene that a service has passed on.

use golem_scene::Scene;
use serde_json::Value;

use crate::error::LinkError;

/// The version is checked first, so that a newer scene is not reported as damaged.
pub(crate) fn read_scene(scene: Value) -> Result<Scene, LinkError> {
    let version = scene.get("version").map_or(0, |version| version.as_u64().unwrap_or(u64::MAX));
    if version > Scene::VERSION.into() {
        return Err(LinkError::Failed("its scene needs a newer Bardo".into()));
    }
    serde_json::from_value(scene)
        .map_err(|error| LinkError::Failed(format!("its scene cannot be read: {error}")))
}
