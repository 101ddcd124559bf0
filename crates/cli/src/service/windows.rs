//! Registers the service, and answers the service control manager while it runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use unstuck_core::config::Config;
use unstuck_core::worker::presence;
use unstuck_core::{Error, Result};
use windows_service::service::{
    ServiceAccess, ServiceAction, ServiceActionType, ServiceControl, ServiceControlAccept,
    ServiceErrorControl, ServiceExitCode, ServiceFailureActions, ServiceFailureResetPeriod, ServiceInfo,
    ServiceStartType, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{self, ServiceControlHandlerResult};
use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};
use windows_service::{define_windows_service, service_dispatcher};

use super::Service;
use crate::Output;
use crate::agent::{LOG_FILE, start_logging_to, supervise};

const NAME: &str = "unstuck";
/// An account with no rights of its own. The default one would run activities as the system.
const ACCOUNT: &str = r"NT SERVICE\unstuck";
const RESTART_AFTER: Duration = Duration::from_secs(5);
/// More than the supervisor gives its agent.
const STOP_TIME: Duration = Duration::from_secs(20);

pub async fn run(service: Service, config: Option<PathBuf>, output: Output) -> Result<()> {
    let unnamed = || Error::invalid("Name the service's config with --config.");
    match service {
        Service::Install => {
            let file = Config::find(config.as_deref())?.file.ok_or_else(unnamed)?;
            let program = std::env::current_exe()
                .map_err(|error| Error::fault(format!("Cannot find this program: {error}")))?;
            install(program, &file).map_err(failed_to("install the service"))?;
            output.print(&serde_json::json!({ "installed": NAME, "account": ACCOUNT }), |_| {
                format!("Installed. Let {ACCOUNT} change the config's folder, then: Start-Service {NAME}")
            });
        }
        Service::Uninstall => {
            uninstall().map_err(failed_to("remove the service"))?;
            output.print(&serde_json::json!({ "removed": NAME }), |_| "Removed.".to_owned());
        }
        Service::Run => serve(&config.ok_or_else(unnamed)?).await.map_err(failed_to("run as a service"))?,
    }
    Ok(())
}

fn install(program: PathBuf, config: &Path) -> windows_service::Result<()> {
    let info = ServiceInfo {
        name: NAME.into(),
        display_name: "Unstuck agent".into(),
        service_type: ServiceType::OWN_PROCESS,
        start_type: ServiceStartType::AutoStart,
        error_control: ServiceErrorControl::Normal,
        executable_path: program,
        launch_arguments: vec!["--config".into(), config.into(), "service".into(), "run".into()],
        dependencies: Vec::new(),
        account_name: Some(ACCOUNT.into()),
        account_password: None,
    };
    let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CREATE_SERVICE)?;
    // Asking for restarts takes the right to start it.
    let service = manager.create_service(&info, ServiceAccess::CHANGE_CONFIG | ServiceAccess::START)?;
    service.update_failure_actions(ServiceFailureActions {
        reset_period: ServiceFailureResetPeriod::Never,
        reboot_msg: None,
        command: None,
        actions: Some(vec![ServiceAction { action_type: ServiceActionType::Restart, delay: RESTART_AFTER }]),
    })?;
    // At boot, the database may not be up yet.
    service.set_failure_actions_on_non_crash_failures(true)
}

fn uninstall() -> windows_service::Result<()> {
    let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT)?;
    let access = ServiceAccess::QUERY_STATUS | ServiceAccess::STOP | ServiceAccess::DELETE;
    let service = manager.open_service(NAME, access)?;
    // Windows deletes it once it has stopped.
    service.delete()?;
    if service.query_status()?.current_state == ServiceState::Running {
        service.stop()?;
    }
    Ok(())
}

/// Windows starts a service by calling a plain function, which can reach nothing but a static.
static CALLED: Notify = Notify::const_new();

define_windows_service!(service_main, note_call);

fn note_call(_: Vec<OsString>) {
    CALLED.notify_one();
}

async fn serve(config: &Path) -> windows_service::Result<()> {
    let dispatcher = tokio::task::spawn_blocking(|| service_dispatcher::start(NAME, service_main));
    tokio::select! {
        ended = dispatcher => return ended.expect("the dispatcher does not panic"),
        () = CALLED.notified() => {}
    }
    let stopping = CancellationToken::new();
    let stop = stopping.clone();
    let manager = service_control_handler::register(NAME, move |control| match control {
        ServiceControl::Stop | ServiceControl::Preshutdown => {
            stop.cancel();
            ServiceControlHandlerResult::NoError
        }
        ServiceControl::Interrogate => ServiceControlHandlerResult::NoError,
        _ => ServiceControlHandlerResult::NotImplemented,
    })?;
    manager.set_service_status(status(ServiceState::Running, ServiceExitCode::NO_ERROR))?;

    let announcing_the_stop = async {
        stopping.cancelled().await;
        let _ = manager.set_service_status(status(ServiceState::StopPending, ServiceExitCode::NO_ERROR));
        std::future::pending().await
    };
    let ended = tokio::select! { ended = work(config, stopping.clone()) => ended, never = announcing_the_stop => never };
    if let Err(error) = &ended {
        tracing::error!("{error}");
    }
    // A failure is answered with a restart, which must not follow a stop that was asked for.
    let failed = ended.is_err() && !stopping.is_cancelled();
    let exit_code = if failed { ServiceExitCode::ServiceSpecific(1) } else { ServiceExitCode::NO_ERROR };
    manager.set_service_status(status(ServiceState::Stopped, exit_code))
}

async fn work(config: &Path, stopping: CancellationToken) -> Result<()> {
    // A service has no standard error.
    let log = config.with_extension("log");
    start_logging_to(&log);
    let for_agent = vec![(LOG_FILE.into(), log.display().to_string())];
    supervise(Config::load(config)?, presence::host_name(), for_agent, stopping).await
}

fn status(state: ServiceState, exit_code: ServiceExitCode) -> ServiceStatus {
    ServiceStatus {
        service_type: ServiceType::OWN_PROCESS,
        current_state: state,
        controls_accepted: match state {
            ServiceState::Running => ServiceControlAccept::STOP | ServiceControlAccept::PRESHUTDOWN,
            _ => ServiceControlAccept::empty(),
        },
        exit_code,
        checkpoint: 0,
        wait_hint: if state == ServiceState::StopPending { STOP_TIME } else { Duration::ZERO },
        process_id: None,
    }
}

/// The library's own message leaves out what Windows said.
fn failed_to(task: &str) -> impl Fn(windows_service::Error) -> Error {
    move |error| match error {
        windows_service::Error::Winapi(cause) => Error::fault(format!("Cannot {task}: {cause}")),
        other => Error::fault(format!("Cannot {task}: {other}")),
    }
}
