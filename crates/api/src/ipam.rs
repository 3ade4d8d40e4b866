//! The IPAddressClaim and IPAddress kinds, by which providers get addresses from IPAM providers.

use crate::{Condition, DeprecatedConditions, IPAM_GROUP, NameRef, ProviderRef, VERSION};

kind! {
    /// A request for one IP address from a pool.
    pub struct IPAddressClaim { spec: IPAddressClaimSpec, status: IPAddressClaimStatus }
    group: IPAM_GROUP, version: VERSION, plural: "ipaddressclaims", scope: Namespaced,
    [text_column("Pool Name", ".spec.poolRef.name"), text_column("Pool Kind", ".spec.poolRef.kind"), age_column]
}

kind! {
    /// An IP address that a pool has given to a claim.
    pub struct IPAddress { spec: IPAddressSpec }
    group: IPAM_GROUP, version: VERSION, plural: "ipaddresses", scope: Namespaced,
    [
        text_column("Address", ".spec.address"),
        text_column("Pool Name", ".spec.poolRef.name"),
        text_column("Pool Kind", ".spec.poolRef.kind"),
        age_column,
    ]
}

object! {
    /// What is asked for. Cannot be changed.
    #[derive(Eq)]
    pub struct IPAddressClaimSpec {
        /// The Cluster, in the same namespace, that the address is for.
        optional cluster_name: Option<String> [length(1, 63)],
        /// The IPAM provider's pool to take the address from.
        required pool_ref: ProviderRef,
    }

    /// The IPAM provider's answer to a claim.
    pub struct IPAddressClaimStatus [non_empty] {
        /// The claim's conditions.
        optional conditions: Vec<Condition> [conditions],
        /// The IPAddress that was given.
        optional address_ref: Option<NameRef>,
        /// Status that only older API versions show.
        optional deprecated: DeprecatedConditions,
    }

    /// An address and its network. Cannot be changed.
    #[derive(Eq)]
    pub struct IPAddressSpec {
        /// The IPAddressClaim, in the same namespace, that it answers.
        required claim_ref: NameRef,
        /// The pool that it came from, which must be the claim's.
        required pool_ref: ProviderRef,
        /// The IPv4 or IPv6 address.
        required address: String [length(1, 39)],
        /// The length of the network's prefix, in bits.
        required prefix: i32 [range(0, 128)],
        /// The network's gateway.
        optional gateway: Option<String> [length(1, 39)],
    }
}
