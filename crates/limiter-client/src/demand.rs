//! What a caller wants, and the call that states it.

use tonic::{Request, Status};

use crate::v1::{AcquireRequest, Allocation, BindRequest, Subject, SubjectKind};
use crate::{Client, MACHINES};

impl Subject {
    /// `uid` may be empty to mean whichever object has that name.
    pub fn new(kind: SubjectKind, namespace: &str, name: &str, uid: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into(), uid: uid.into() }
    }
}

/// All that a caller wants of one resource for one subject. See [`AcquireRequest`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Demand {
    pub subject: Subject,
    pub resource: String,
    pub count: u32,
    /// For a MachineSet: the reservations that its Machines carry.
    pub spent_grant_ids: Vec<String>,
    /// For a Machine: the reservation that it was created for.
    pub reservation_id: String,
    /// A W3C `traceparent` for the call. It is no part of what is wanted.
    pub traceparent: Option<String>,
}

impl Demand {
    pub fn new(subject: Subject, resource: &str, count: u32) -> Self {
        Self {
            subject,
            resource: resource.into(),
            count,
            spent_grant_ids: Vec::new(),
            reservation_id: String::new(),
            traceparent: None,
        }
    }

    pub(crate) fn wants_the_same(&self, other: &Self) -> bool {
        (&self.subject, self.count, &self.spent_grant_ids, &self.reservation_id)
            == (&other.subject, other.count, &other.spent_grant_ids, &other.reservation_id)
    }

    /// Drops from an earlier answer whatever this demand has spent or gives back.
    pub(crate) fn trim(&self, allocation: &mut Allocation) {
        let before = allocation.grants.len();
        allocation.grants.retain(|grant| !self.spent_grant_ids.contains(&grant.id));
        let spent = (before - allocation.grants.len()) as u32;
        allocation.granted = allocation.granted.saturating_sub(spent).min(self.count);
        allocation.grants.truncate(self.count as usize);
    }

    pub(crate) async fn send(
        self,
        client: &mut Client,
        session: String,
        sequence: u64,
    ) -> Result<Allocation, Status> {
        let binds = self.subject.kind() == SubjectKind::Machine
            && self.resource == MACHINES
            && self.count > 0;
        let Self { subject, resource, count, spent_grant_ids, reservation_id, traceparent } = self;
        let subject = Some(subject);
        let allocation = if binds {
            let request = BindRequest { subject, reservation_id, session, sequence };
            client.bind(traced(request, traceparent)).await?.into_inner().allocation
        } else {
            let request = AcquireRequest {
                subject,
                resource,
                count,
                spent_grant_ids,
                lease_seconds: 0,
                session,
                sequence,
            };
            client.acquire(traced(request, traceparent)).await?.into_inner().allocation
        };
        allocation.ok_or_else(|| Status::internal("the reply has no allocation"))
    }
}

fn traced<T>(message: T, traceparent: Option<String>) -> Request<T> {
    let mut request = Request::new(message);
    if let Some(value) = traceparent.and_then(|value| value.parse().ok()) {
        request.metadata_mut().insert("traceparent", value);
    }
    request
}
