import "./language";
import "uplot/dist/uPlot.min.css";

import { useEffect, useRef } from "react";
import uPlot from "uplot";

import { day, minute } from "../../parts/format";
import { isUtc, useUtc } from "../../parts/zone";
import { columns, type Stretch } from "./series";

const DAY_MS = 86_400_000;
const AXIS_HEIGHT = 20;

interface Props {
  stretches: Stretch[];
  from: number;
  to: number;
}

/** The line and its time axis. It spans its whole width, so that marks can be laid over it by percentage. */
export function Plot({ stretches, from, to }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const utc = useUtc();

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const chart = new uPlot({ ...size(), ...options(element) }, [[], []], element);
    const repaint = () => chart.redraw(false, true);
    const [resizes, themes] = [
      new ResizeObserver(() => chart.setSize(size())),
      new MutationObserver(repaint),
    ];
    const system = matchMedia("(prefers-color-scheme: dark)");
    resizes.observe(element);
    themes.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    system.addEventListener("change", repaint);
    plot.current = chart;
    return () => {
      resizes.disconnect();
      themes.disconnect();
      system.removeEventListener("change", repaint);
      chart.destroy();
    };
  }, [utc]);

  useEffect(() => {
    plot.current?.batch((chart: uPlot) => {
      chart.setData(columns(stretches), false);
      chart.setScale("x", { min: from, max: to });
    });
  }, [stretches, from, to, utc]);

  return <div className="plot" ref={frame} aria-hidden />;
}

function options(element: HTMLElement): Omit<uPlot.Options, "width" | "height"> {
  // A canvas knows nothing of custom properties, so the style sheet lends its colours through real ones.
  const colour = (property: "color" | "borderTopColor" | "outlineColor") => () =>
    getComputedStyle(element)[property];
  return {
    ms: 1,
    tzDate: (time) => (isUtc() ? uPlot.tzDate(new Date(time), "Etc/UTC") : new Date(time)),
    padding: [1, 0, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    select: { show: false, left: 0, top: 0, width: 0, height: 0 },
    scales: { y: { range: (_chart, _least, most) => [0, most > 0 ? most : 1] } },
    series: [
      {},
      { stroke: colour("color"), fill: colour("borderTopColor"), width: 1.25, points: { show: false } },
    ],
    axes: [
      {
        size: AXIS_HEIGHT,
        gap: 2,
        space: 56,
        font: '11px "Inter Variable", sans-serif',
        stroke: colour("outlineColor"),
        grid: { show: false },
        ticks: { size: 3, width: 1, stroke: colour("outlineColor") },
        values: (chart, times, _axis, _space, every) =>
          times.map((time) => (fits(chart, time) ? tick(time, every) : "")),
      },
      { show: false },
    ],
  };
}

function fits(chart: uPlot, time: number) {
  const left = chart.valToPos(time, "x");
  return left > 18 && left < chart.width - 18;
}

const tick = (time: number, every: number) => (every < DAY_MS ? minute(time) : day(time));
