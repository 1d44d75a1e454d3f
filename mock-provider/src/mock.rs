//! A server with a site at its root, and any number of isolated sites beside it.

use std::collections::HashMap;
use std::io;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use hubspec_system::locked;

use crate::{
    CATALOG_PATH, CONNECTOR_PATH, Config, RECEIVER_PATH, Request, Server, Setup, Site, serve,
};

/// A running mock. It stops when it is dropped.
pub struct Mock {
    server: Server,
    root: Mounted,
}

/// A [`Site`] that a [`Mock`] serves, until this is dropped.
pub struct Mounted {
    site: Site,
    origin: String,
    sites: Sites,
}

/// The mounted sites, by prefix.
type Sites = Arc<Mutex<HashMap<String, Site>>>;

/// What the prefix of every mounted site starts with.
const MOUNT: &str = "/site-";

impl Mock {
    /// Listens, with `setup` at the root.
    pub async fn start(config: Config, setup: Setup) -> io::Result<Self> {
        let (site, sites) = (Site::new("", setup), Sites::default());
        let (root, mounted) = (site.clone(), sites.clone());
        let server = serve(config, move |request| {
            std::future::ready(
                site_of(&request, &mounted)
                    .as_ref()
                    .unwrap_or(&root)
                    .answer(request),
            )
        })
        .await?;
        Ok(Self {
            root: Mounted {
                site,
                origin: server.url(),
                sites,
            },
            server,
        })
    }

    /// The server, which has the address and the root certificate.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The site at the root. It also gets the requests that belong to no mounted site.
    pub fn root(&self) -> &Mounted {
        &self.root
    }

    /// Serves one more site, under a prefix of its own. It shares nothing with the others but the port.
    pub fn mount(&self, setup: Setup) -> Mounted {
        let site = Site::new(
            format!("{MOUNT}{}", &hubspec_system::random_hex()[..16]),
            setup,
        );
        locked(&self.root.sites).insert(site.prefix().to_owned(), site.clone());
        Mounted {
            site,
            origin: self.server.url(),
            sites: self.root.sites.clone(),
        }
    }
}

impl Mounted {
    /// The origin and the prefix: the provider's `base_url`.
    pub fn base_url(&self) -> String {
        [&self.origin, self.prefix()].concat()
    }

    /// The URL of the conforming catalog.
    pub fn spec_url(&self) -> String {
        self.base_url() + CATALOG_PATH
    }

    /// The URL for a hub's callbacks and approval requests.
    pub fn receiver_url(&self) -> String {
        self.base_url() + RECEIVER_PATH
    }

    /// The URL of the conforming connector.
    pub fn connector_url(&self) -> String {
        self.base_url() + CONNECTOR_PATH
    }
}

impl Deref for Mounted {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        locked(&self.sites).remove(self.site.prefix());
    }
}

fn site_of(request: &Request, sites: &Sites) -> Option<Site> {
    let name = request
        .target
        .strip_prefix(MOUNT)?
        .split(['/', '?'])
        .next()?;
    locked(sites)
        .get(&request.target[..MOUNT.len() + name.len()])
        .cloned()
}
