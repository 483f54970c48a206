import { GraphDrawStyle, StackingConfigBuilder, StackingMode } from '@grafana/grafana-foundation-sdk/common';
import {
  CustomVariableBuilder,
  type Dashboard,
  DashboardBuilder,
  DatasourceVariableBuilder,
  QueryVariableBuilder,
  VariableRefresh,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder as PromQuery, PromQueryFormat } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as Stat } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as Table } from '@grafana/grafana-foundation-sdk/table';
import { SearchTableType, TempoQueryType, DataqueryBuilder as TraceQuery } from '@grafana/grafana-foundation-sdk/tempo';
import { PanelBuilder as TimeSeries } from '@grafana/grafana-foundation-sdk/timeseries';
import {
  ASKED,
  BLOCKED,
  CALLS,
  computeViolationShare,
  countCalls,
  countCallsInDoubt,
  countViolations,
  type QueryScope,
  ROUTER,
  RULE,
  VIOLATIONS,
  WARNED,
} from './queries.ts';

const prometheus = { type: 'prometheus', uid: '$prometheus' };
const tempo = { type: 'tempo', uid: '$tempo' };

const routerMatcher = `${ROUTER}=~"$router"`;
const rangeScope: QueryScope = {
  window: '$__range',
  step: '$step',
  matchers: [routerMatcher],
  ruleMatchers: [`${RULE}=~"$rule"`],
};
const intervalScope: QueryScope = { ...rangeScope, window: '$__interval' };

const createQuery = (expr: string, refId = 'A'): PromQuery => new PromQuery().refId(refId).expr(expr);

const createStatPanel = (title: string, expr: string): Stat =>
  new Stat().title(title).datasource(prometheus).withTarget(createQuery(expr).instant()).span(6).height(4);

const createTimeSeriesPanel = (title: string): TimeSeries =>
  new TimeSeries().title(title).datasource(prometheus).interval('$step').min(0).span(12).height(8);

const createBarPanel = (title: string): TimeSeries =>
  createTimeSeriesPanel(title)
    .drawStyle(GraphDrawStyle.Bars)
    .fillOpacity(80)
    .decimals(0)
    .stacking(new StackingConfigBuilder().mode(StackingMode.Normal));

const createRangeQuery = (expr: string, legend: string, refId?: string): PromQuery =>
  createQuery(expr, refId).range().legendFormat(legend);

/** The 20 most frequent violations, by the labels that `headings` names. */
function createRankingTable(title: string, headings: Record<string, string>): Table {
  const labels = Object.keys(headings);
  const expr = `sort_desc(topk(20, ${countViolations(rangeScope, labels.join(', '))} > 0))`;
  return new Table()
    .title(title)
    .datasource(prometheus)
    .withTarget(createQuery(expr).instant().format(PromQueryFormat.Table))
    .withTransformation({
      id: 'organize',
      options: {
        excludeByName: { Time: true },
        indexByName: Object.fromEntries([...labels, 'Value'].map((name, index) => [name, index])),
        renameByName: { ...headings, Value: 'Violations' },
      },
    })
    .span(12);
}

const createFilterVariable = (name: string, label: string, values: string): QueryVariableBuilder =>
  new QueryVariableBuilder(name)
    .label(label)
    .datasource(prometheus)
    .query(values)
    .refresh(VariableRefresh.OnTimeRangeChanged)
    .multi(true)
    .includeAll(true)
    .allValue('.*')
    .current({ text: 'All', value: '$__all' });

const panels = [
  createStatPanel('Calls', `${countCalls(rangeScope)} or vector(0)`),
  createStatPanel('Violations', `${countViolations(rangeScope)} or vector(0)`),
  createStatPanel('Share of calls', computeViolationShare(rangeScope))
    .description('Calls that broke a rule, of all calls evaluated.')
    .unit('percentunit')
    .noValue('No calls'),
  createStatPanel('Illegal calls not blocked', `${countViolations(rangeScope, '', WARNED)} or vector(0)`).description(
    'In warn mode, or to a tool that runs on the client or at the provider. Excludes calls that requested approval.',
  ),

  createTimeSeriesPanel('Violations per minute, by router').withTarget(
    createRangeQuery(`${countViolations(intervalScope, ROUTER)} * 60000 / $__interval_ms`, `{{${ROUTER}}}`),
  ),
  createTimeSeriesPanel('Share of calls, by router')
    .unit('percentunit')
    .withTarget(createRangeQuery(computeViolationShare(intervalScope, ROUTER), `{{${ROUTER}}}`)),
  createBarPanel('By rule').withTarget(createRangeQuery(countViolations(intervalScope, RULE), `{{${RULE}}}`)),
  createBarPanel('Blocked, asked and warned')
    .withTarget(createRangeQuery(countViolations(intervalScope, '', BLOCKED), 'blocked', 'A'))
    .withTarget(createRangeQuery(countViolations(intervalScope, '', ASKED), 'asked', 'B'))
    .withTarget(createRangeQuery(countViolations(intervalScope, '', WARNED), 'warned', 'C')),

  createBarPanel('Calls that ended in doubt')
    .description('Calls that may or may not have taken effect. Resolving one does not lower the count. Ignores Rule.')
    .withTarget(createRangeQuery(countCallsInDoubt(intervalScope, 'toolroute_next'), '{{toolroute_next}}'))
    .span(24),

  createRankingTable('Rules broken', { [ROUTER]: 'Router', [RULE]: 'Rule' }).description(
    'A call that broke several counts for the one that decided.',
  ),
  createRankingTable('Worst transitions', {
    [ROUTER]: 'Router',
    [RULE]: 'Rule',
    toolroute_prev: 'After',
    toolroute_next: 'Called',
    toolroute_reason: 'Reason',
  }).description('A frequent one is a prompt to improve, or a rule that is too tight.'),

  new Table()
    .title('Traces with a violation')
    .datasource(tempo)
    .withTarget(
      new TraceQuery()
        .refId('A')
        .queryType(TempoQueryType.Traceql)
        .tableType(SearchTableType.Spans)
        .limit(50)
        .query(
          `{ event:name = "toolroute.violation" && event.toolroute.router =~ \`\${router:regex}\`` +
            ` && event.toolroute.rule =~ \`\${rule:regex}\` }` +
            ' | select(event.toolroute.rule, event.toolroute.prev, event.toolroute.next, event.toolroute.reason)',
        ),
    )
    .span(24),
];

const builder = new DashboardBuilder('ToolRoute')
  .uid('toolroute')
  .description('Tool calls that broke a rule or ended in doubt.')
  .time({ from: 'now-6h', to: 'now' })
  .refresh('1m')
  .withVariable(new DatasourceVariableBuilder('prometheus').label('Metrics').type('prometheus'))
  .withVariable(new DatasourceVariableBuilder('tempo').label('Traces').type('tempo'))
  .withVariable(createFilterVariable('router', 'Router', `label_values(${CALLS}, ${ROUTER})`))
  .withVariable(createFilterVariable('rule', 'Rule', `label_values(${VIOLATIONS}{${routerMatcher}}, ${RULE})`))
  .withVariable(
    new CustomVariableBuilder('step')
      .label('Step')
      .description('Counts lag by up to one step. A longer one makes a long time range quicker.')
      .values('15s,1m,10m')
      .current({ text: '1m', value: '1m' }),
  );

for (const [index, panel] of panels.entries()) builder.withPanel(panel.id(index + 1));

/** The content of grafana.json. */
export const dashboard: Dashboard = builder.build();
