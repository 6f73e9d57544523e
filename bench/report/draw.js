// Runs in the report's page: draws each chart of charts.ts with Chart.js.
/* global Chart, document */

// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#d55e00'];
const GREY = '#9aa0a6';

function formatValue(value) {
  const digits = value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString('en-US', digits);
}

/** Writes each bar's value at its end. */
const barValues = {
  id: 'barValues',
  afterDatasetsDraw(chart) {
    const { ctx } = chart;
    ctx.fillStyle = Chart.defaults.color;
    ctx.textAlign = 'left';
    ctx.textBaseline = 'middle';
    chart.data.datasets.forEach(({ data }, set) => {
      if (!chart.isDatasetVisible(set)) return;
      chart.getDatasetMeta(set).data.forEach((bar, at) => {
        if (data[at] !== null) ctx.fillText(formatValue(data[at]), bar.x + 4, bar.y);
      });
    });
  },
};

function valueScale({ valueAxis, logarithmic, series }) {
  if (!logarithmic) return { beginAtZero: true, title: { display: true, text: valueAxis } };
  const powers = series.flatMap(({ values }) => values.filter(Boolean)).map(Math.log10);
  const low = Math.floor(Math.min(...powers) - 0.1);
  const high = Math.ceil(Math.max(...powers));
  return {
    type: 'logarithmic',
    min: 10 ** low,
    max: 10 ** high,
    title: { display: true, text: `${valueAxis} (logarithmic)` },
    ticks: { callback: formatValue },
    afterBuildTicks(scale) {
      scale.ticks = Array.from({ length: high - low + 1 }, (_, at) => ({
        value: 10 ** (low + at),
      }));
    },
  };
}

function draw(chart) {
  const bars = chart.kind === 'bars';
  const labelScale = {
    grid: { display: false },
    ticks: { autoSkip: false },
    title: { display: Boolean(chart.labelAxis), text: chart.labelAxis },
  };
  const datasets = chart.series.map(({ name, values, reference }, at) => ({
    label: name,
    data: values,
    backgroundColor: reference ? GREY : COLOURS[at % COLOURS.length],
    borderColor: reference ? GREY : COLOURS[at % COLOURS.length],
    borderDash: reference ? [6, 4] : [],
    maxBarThickness: 28,
    skipNull: true,
  }));
  return new Chart(document.querySelector(`#${chart.id} canvas`), {
    type: bars ? 'bar' : 'line',
    data: { labels: chart.labels, datasets },
    plugins: bars ? [barValues] : [],
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: bars ? 'y' : 'x',
      layout: { padding: { right: bars ? 44 : 8 } },
      plugins: { legend: { position: 'bottom', labels: { boxWidth: 14 } } },
      scales: bars
        ? { x: valueScale(chart), y: labelScale }
        : { x: labelScale, y: valueScale(chart) },
    },
  });
}

Chart.defaults.color = '#3c4043';
Chart.defaults.font.family = 'system-ui, sans-serif';
JSON.parse(document.getElementById('chart-data').textContent).forEach(draw);
