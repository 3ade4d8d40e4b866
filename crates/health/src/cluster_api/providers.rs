//! What the providers say of a Machine that is about to fail.
//!
//! A Machine's spec and status are the machine controller's copies. While that is down, or cannot
//! write, a server starts and joins without its Machine showing any of it.

use drover_api::Machine;
use drover_domain::{MetaExt, provider::Referenced};
use drover_health_plan::{
    cluster_api::lag::{awaited_config, is_behind, is_part_of},
    decision::{Cause, Target},
};
use drover_runtime::{Cache, provider::Providers};
use parking_lot::Mutex;
use std::{borrow::Cow, collections::HashMap, sync::Arc};

pub struct Witnesses {
    providers: Providers,
    /// By UID, the provider IDs that have yet to reach their Machines.
    reported_ids: Arc<Mutex<HashMap<String, String>>>,
}

impl Witnesses {
    pub fn new(providers: Providers, machines: &Cache<Machine>) -> Self {
        let reported_ids = Arc::<Mutex<HashMap<_, _>>>::default();
        let ids = reported_ids.clone();
        machines.subscribe(move |change| {
            if let Some(old) =
                change.old.filter(|_| change.affects(|it| (&it.metadata.uid, &it.spec.provider_id)))
            {
                ids.lock().remove(old.metadata.uid());
            }
        });
        Self { providers, reported_ids }
    }

    /// The Machine with the provider ID that its infrastructure machine has reported.
    pub fn complete<'a>(&self, machine: &'a Machine) -> Cow<'a, Machine> {
        let mut machine = Cow::Borrowed(machine);
        if let Some(id) = self.reported_ids.lock().get(machine.metadata.uid()) {
            machine.to_mut().spec.provider_id.get_or_insert_with(|| id.clone());
        }
        machine
    }

    /// Why the failure may be the machine controller's and not the Machine's.
    pub async fn lag(&self, machine: &Machine, target: &Target, cause: Cause) -> Option<String> {
        if cause == Cause::NodeCondition {
            return None;
        }
        let read = async |reference| match self
            .providers
            .get_live(machine.metadata.namespace(), reference)
            .await
        {
            Referenced::Unavailable(cause) | Referenced::UnknownKind(cause) => Err(cause),
            other => Ok(other.found().filter(|it| is_part_of(it, machine)).cloned()),
        };
        let parts = async {
            let config = match awaited_config(machine) {
                Some(config) => read(config).await?,
                None => None,
            };
            Ok((read(&machine.spec.infrastructure_ref).await?, config))
        };
        let (server, config) = match parts.await {
            Ok(parts) => parts,
            Err(cause) => return Some(cause),
        };
        let id = server.as_ref().and_then(|it| it.text("/spec/providerID"));
        if let Some(id) = id.filter(|_| machine.spec.provider_id.is_none()) {
            self.reported_ids.lock().insert(machine.metadata.uid().to_owned(), id.to_owned());
        }
        let is_behind = is_behind(machine, target, cause, server.as_ref(), config.as_ref());
        is_behind
            .then(|| "its status is behind the facts; is drover-machine-controller running?".into())
    }
}
