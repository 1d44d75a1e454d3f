//! `hubspec adapter`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use hubspec_cases::ops::Implementation;
use hubspec_runner::bailinghub::{self, BailingHub};
use hubspec_runner::targets::{reference_hub, reference_sdk};
use hubspec_runner::{adapter, input};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    implementation: Which,
}

#[derive(clap::Subcommand)]
enum Which {
    /// Serve the reference hub
    Hub,
    /// Serve the Rust SDK
    Sdk,
    /// Drive a BailingHub over HTTP, with its admin token in BAILING_TOKEN
    Bailinghub(bailinghub::Settings),
}

pub(super) async fn run(args: Args) -> Result<ExitCode> {
    match args.implementation {
        Which::Hub => serve(reference_hub::start()?).await?,
        Which::Sdk => serve(reference_sdk::start()).await?,
        Which::Bailinghub(settings) => drive_bailinghub(settings).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn serve(implementation: Arc<dyn Implementation>) -> Result<()> {
    adapter::serve(implementation, tokio::io::stdin(), tokio::io::stdout()).await
}

async fn drive_bailinghub(settings: bailinghub::Settings) -> Result<()> {
    let token = input::secret(None, "BAILING_TOKEN")?;
    let token = token.context("set BAILING_TOKEN to the hub's admin token")?;
    let hub = BailingHub::connect(settings, token).await?;
    let served = tokio::select! {
        served = serve(hub.clone()) => served,
        lost = hub.lost() => Err(lost),
        stopped = stop_signal() => stopped.context("cannot listen for signals"),
    };
    let closed = hub.close().await;
    served.and(
        closed.context(
            "some of hubspec's objects are left in the hub, and the next run removes them",
        ),
    )
}

#[cfg(unix)]
async fn stop_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}

#[cfg(not(unix))]
async fn stop_signal() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
