//! The controller that migrates the stored objects of Cluster API's CRDs.

use anyhow::{Context, Result};
use drover_domain::{Decision, Key, MetaExt, Wake};
use drover_machine_plan::migration::{self, Phases, Plan, Question, Snapshot};
use drover_runtime::{
    Cache, Change, Collection, Controller, Pace, Queue, Service, Writes, client::Request,
};
use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::core::{DynamicObject, PartialObjectMeta};
use serde_json::{Value, json};
use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

type Definition = PartialObjectMeta<CustomResourceDefinition>;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Phase {
    StorageVersionMigration,
    CleanupManagedFields,
}

/// Providers' CRDs are theirs to migrate.
static OWN: LazyLock<Vec<String>> = LazyLock::new(|| {
    let name =
        |definition: serde_json::Value| definition["metadata"]["name"].as_str().map(String::from);
    let names = drover_api::stored_definitions().filter_map(name);
    names.filter(|name| name.ends_with(drover_api::GROUP)).collect()
});

pub fn start(service: &Service, skipped: &[Phase]) {
    let phases = Phases {
        storage: !skipped.contains(&Phase::StorageVersionMigration),
        managed_fields: !skipped.contains(&Phase::CleanupManagedFields),
    };
    // An instance for a part of the fleet cannot speak for every object.
    let args = service.args();
    if args.namespace.is_some()
        || args.watch_filter.is_some()
        || args.rehearse
        || !(phases.storage || phases.managed_fields)
    {
        return;
    }
    let definitions = service.watch_trimmed(|it: &mut Definition| {
        it.metadata.managed_fields = None;
        it.metadata.annotations.iter_mut().for_each(|all| {
            all.retain(|key, _| key == drover_api::annotations::MIGRATED_GENERATION)
        });
    });
    let queue =
        Queue::new("crdmigrator", Pace { concurrency: 1, min_interval: Duration::from_secs(1) });
    service.control(&queue, &definitions, Migrations { definitions: definitions.clone(), phases });
}

struct Migrations {
    definitions: Cache<Definition>,
    phases: Phases,
}

impl Controller for Migrations {
    type Object = Definition;
    type Snapshot = Snapshot;
    type Question = Question;
    type Plan = Plan;

    fn needs_pass(change: &Change<Definition>) -> bool {
        OWN.iter().any(|name| name == change.key.name())
    }

    async fn observe(&self, definition: Arc<Definition>, _: &Writes) -> Result<Snapshot> {
        Ok(Snapshot {
            metadata: definition.metadata.clone(),
            phases: self.phases,
            definition: None,
            objects: None,
        })
    }

    fn decide(snapshot: &Snapshot, _: Timestamp) -> Decision<Question, Plan> {
        migration::decide(snapshot)
    }

    async fn answer(&self, question: Question, snapshot: &mut Snapshot, _: &Writes) -> Result<()> {
        let client = self.definitions.client();
        match question {
            Question::Definition => {
                let found = client
                    .get(&Collection::of::<CustomResourceDefinition>(), &snapshot.metadata.key())
                    .await?;
                snapshot.definition = Some(found.context("it has been deleted")?);
            }
            Question::Objects => {
                snapshot.objects = Some(client.list(&objects(snapshot)?.metadata_only()).await?)
            }
        }
        Ok(())
    }

    async fn apply(&self, plan: Plan, snapshot: Snapshot, writes: &Writes) -> Result<Wake> {
        let (Some(record), Some(definition)) = (plan.record, &snapshot.definition) else {
            return Ok(Wake::NEVER);
        };
        let (objects, key) = (objects(&snapshot)?, snapshot.metadata.key());
        // No webhook is called for a status.
        let subresources =
            migration::storage_version(definition).and_then(|it| it.subresources.as_ref());
        let subresource =
            if subresources.is_some_and(|it| it.status.is_some()) { "/status" } else { "" };
        for (object, version) in &plan.rewrites {
            match self
                .patch(
                    &objects,
                    object,
                    subresource,
                    json!({"metadata": {"resourceVersion": version}}),
                )
                .await
            {
                // Someone else has stored it since, or it has gone.
                Err(error) if error.is_stale() => {}
                outcome => outcome?,
            }
        }
        if let Some(patch) = plan.stored_versions {
            self.patch(&Collection::of::<CustomResourceDefinition>(), &key, "/status", patch)
                .await?;
            tracing::info!(objects = plan.rewrites.len(), "migrated to the storage version");
        }
        for object in &plan.cleanups {
            let Some(DynamicObject { metadata, .. }) =
                self.definitions.client().get(&objects, object).await?
            else {
                continue;
            };
            let entries =
                migration::served_entries(definition, metadata.managed_fields.unwrap_or_default());
            self.patch(&objects, object, "", json!({"metadata": {"resourceVersion": metadata.resource_version, "managedFields": entries}})).await?;
        }
        self.patch(&Collection::of::<CustomResourceDefinition>(), &key, "", record).await?;
        writes.to(&self.definitions).await_change(key);
        Ok(Wake::NEVER)
    }
}

impl Migrations {
    async fn patch(
        &self,
        collection: &Collection,
        key: &Key,
        subresource: &str,
        patch: Value,
    ) -> drover_runtime::Result<()> {
        let action = format!("migrate {}", collection.describe(key));
        let request = Request::write(
            action,
            http::Method::PATCH,
            &(collection.path_of(key) + subresource),
            &patch,
        );
        self.definitions
            .client()
            .send(request.content_type("application/merge-patch+json"))
            .await
            .map(drop)
    }
}

fn objects(snapshot: &Snapshot) -> Result<Collection> {
    let definition = snapshot.definition.as_ref().context("the CRD was not read")?;
    let version = migration::storage_version(definition).context("it has no storage version")?;
    Ok(Collection::of_kind(
        &format!("{}/{}", definition.spec.group, version.name),
        &definition.spec.names.kind,
    ))
}
