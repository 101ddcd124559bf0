"""A real Procrastinate worker, with one job that fails once and then works. It prints a line for each attempt."""

import asyncio
import sys

import procrastinate

app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=sys.argv[1]))
attempts: int = 0


@app.task(name="invoice")
async def send_invoice() -> None:
    global attempts
    attempts += 1
    print("attempt", flush=True)
    if attempts == 1:
        raise RuntimeError("The mail server refused invoice 1042")


async def main() -> None:
    async with app.open_async():
        await app.schema_manager.apply_schema_async()
        await send_invoice.defer_async()
        await send_invoice.configure(schedule_in={"days": 1}).defer_async()
        await app.run_worker_async(fetch_job_polling_interval=0.2)


asyncio.run(main())
