.PHONY: demo test chaos chaos-mutants bench package setup lint types stored-databases

# Opens the demo, or runs it headless where there is no display.
demo:
	@tools/setup build
	cargo build --locked --workspace --bins
	@if [ "$$(uname)" != Linux ] || [ -n "$$DISPLAY$$WAYLAND_DISPLAY" ]; then \
	  exec target/debug/unstuck-desktop --demo; \
	else \
	  echo "No display was found, so the demo runs headless."; \
	  exec target/debug/unstuck demo; \
	fi

# Most tests wait for other processes, so more run at once than there are cores.
test: setup lint
	cargo test --locked --workspace --no-fail-fast -- --test-threads=4

# The fault campaign, on each engine. `make test` has a short one.
chaos: setup
	FAULTS=$(or $(FAULTS),1000) SEED=$(or $(SEED),1) cargo test --locked --workspace --test chaos -- --nocapture

# Removes three safeguards in turn from a scratch copy, and expects the campaign to catch each.
chaos-mutants: setup
	tests/chaos/mutants/run

# Writes both Debian packages to target/packages.
package:
	@tools/setup package
	cargo build --locked --release --bins
	tools/package target/release target/packages

setup:
	@tools/setup test

# Clippy comes first: building the window's crate installs its packages.
lint: setup bench/node_modules
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npm --prefix ui run lint
	npm --prefix ui run typecheck
	npm --prefix bench run lint
	npm --prefix bench run typecheck
	npm --prefix examples/typescript run lint
	cd examples/python && for check in 'ruff format --check' 'ruff check' mypy; do ../../target/test-tools/venv/bin/$$check || exit; done

# The peers need Node 22.19 or later.
bench: bench/node_modules
	@tools/setup bench
	cargo build --locked --release --bins
	for benchmark in bench/*.ts; do node $$benchmark || exit; done

bench/node_modules: bench/package-lock.json
	npm --prefix bench ci --loglevel=error
	@touch $@

# Rewrites the TypeScript types from the Rust API. A test fails while they differ.
types:
	UNSTUCK_WRITE_TYPES=1 cargo test --workspace --test behaviour generated_types

# Rewrites the databases that migrations are tested against. After a release, keep them as they are.
stored-databases:
	cargo test --workspace --test behaviour stored::making -- --ignored
