//! What screens draw of a hosted Golem: its machine's last scene, and what only the service knows.

use std::sync::Arc;

use bardo_sql::params;
use golem_core::Untrusted;
use golem_scene::Scene;
use golem_views::{Member, Surroundings, ViewState};

use crate::Error;
use crate::core::{Txn, timestamp};
use crate::golem::HostedGolem;
use crate::views::PAGE;

impl Txn<'_, '_> {
    /// A scene that cannot be parsed is treated as absent, and is not an error.
    pub(crate) fn scene(&mut self, golem: &HostedGolem) -> Result<Option<Scene>, Error> {
        let (has_ended, text) = (golem.status.is_final(), self.document(&golem.name, "scene")?);
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()).map(|mut scene: Scene| {
            scene.hosted_until = golem.expires().map(timestamp).filter(|_| !has_ended);
            scene.running &= !has_ended;
            scene.is_silent = golem.contact.silent_since.is_some() && !has_ended;
            scene
        }))
    }

    pub(crate) fn view_state(&mut self, golem: &HostedGolem) -> Result<ViewState, Error> {
        let mut view_state = ViewState::default();
        (view_state.name, view_state.now) = (Untrusted::new(&golem.name), timestamp(self.now));
        view_state.scene = self.scene(golem)?.map(Arc::new);
        Ok(view_state)
    }

    /// The owner's living Golems.
    pub(crate) fn surroundings(&mut self, golem: &HostedGolem) -> Result<Surroundings, Error> {
        let query = "SELECT name, status FROM golems WHERE owner = ?1 AND live = 1 ORDER BY name LIMIT ?2";
        let mut around = Surroundings::default();
        for row in self.sql.rows(query, params![golem.owner.to_string(), PAGE])? {
            let mut member = Member::default();
            (member.name, member.state) = (row.text(0).into(), row.text(1).into());
            around.fleet.push(member);
        }
        Ok(around)
    }
}
