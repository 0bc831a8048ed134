//! What screens draw of a hosted Golem: its machine's last scene, and what only the service knows.

use std::sync::Arc;

use bardo_compute_api::Standing;
use bardo_sql::params;
use golem_core::Untrusted;
use golem_scene::{Commands, Mode, Scene};
use golem_views::{Member, Surroundings, ViewState};
use serde_json::{Value, json};

use crate::Error;
use crate::core::{Txn, decode, timestamp};
use crate::golem::HostedGolem;
use crate::views::PAGE;

impl Txn<'_, '_> {
    /// A scene that cannot be parsed is treated as absent, and is not an error.
    pub(crate) fn scene(&mut self, golem: &HostedGolem) -> Result<Option<Scene>, Error> {
        let (has_ended, text) = (golem.status.is_final(), self.document(&golem.name, "scene")?);
        let Some(mut scene) = text.and_then(|text| serde_json::from_str::<Scene>(&text).ok()) else {
            return Ok(None);
        };
        scene.hosted_until = golem.expires().map(timestamp).filter(|_| !has_ended);
        scene.running &= !has_ended;
        scene.is_silent = golem.contact.silent_since.is_some() && !has_ended;
        scene.hosting_has_ended = has_ended;
        scene.commands = Commands::hosted(&golem.name);
        // A dead Golem does not hear of a renewal.
        if golem.wallet.grant_ends > scene.grant_ends {
            (scene.grant_ends, scene.grant_is_revoked) = (golem.wallet.grant_ends, false);
            scene.grant_settles_at = None;
        }
        self.correct_by_chain(golem, &mut scene)?;
        Ok(Some(scene))
    }

    /// Its machine's last status, assessed anew with what only the service knows, and what its end would bring.
    pub(crate) fn status_and_ending(
        &mut self,
        golem: &HostedGolem,
    ) -> Result<(Option<Value>, Option<Untrusted>), Error> {
        let mut status: Option<Value> =
            self.document(&golem.name, "status")?.map(|text| decode(&text)).transpose()?;
        let (Some(scene), now) = (self.scene(golem)?, timestamp(self.now)) else { return Ok((status, None)) };
        if let Some(Value::Object(fields)) = &mut status
            && let Value::Object(assessment) = json!(scene.assess(now))
        {
            fields.extend(assessment);
            fields.insert("chain_note".into(), json!(scene.outlook.chain_note));
            if scene.hosting_has_ended {
                fields.insert("running".into(), false.into());
            }
        }
        Ok((status, (!scene.hosting_has_ended).then(|| scene.describe_ending(now).into())))
    }

    /// How it stands, for a list. What one on paper has left at its end needs nobody.
    pub(crate) fn standing(&mut self, golem: &HostedGolem) -> Result<Option<Standing>, Error> {
        let now = timestamp(self.now);
        Ok(self.scene(golem)?.map(|scene| {
            let assessment = scene.assess(now);
            Standing {
                is_unguarded: assessment.is_unguarded
                    && (scene.mode == Mode::Live || !scene.hosting_has_ended),
                condition: assessment.condition.into(),
                verdict: assessment.verdict.into(),
            }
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
