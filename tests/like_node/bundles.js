/* global _, marked, jsyaml */

export default function ({ markdown, json }) {
  const data = JSON.parse(json);
  const packages = _.map(data.packages, (value, name) => ({ name, ...value }));
  const yaml = jsyaml.dump(data);
  return Object.entries({
    licences: _(packages).countBy("license").toPairs().orderBy([1, 0], ["desc", "asc"]).value(),
    names: packages.map(({ name }) => [_.camelCase(name), _.truncate(_.startCase(name), { length: 20 })]),
    merged: _.merge(_.cloneDeep(packages[1]), packages[2], { list: _.chunk(_.range(7), 3) }),
    template: _.template("<% _.each(all, (p) => { %><%- p.name %>&<% }) %>")({ all: packages }),
    html: marked.parse(markdown),
    tokens: marked.lexer(markdown).map((token) => token.type),
    yaml,
    roundTrip: _.isEqual(jsyaml.load(yaml), data),
    anchors: jsyaml.load("a: &x [1, 0x10, 1e3, ~, 'q']\nb: *x\nc: >-\n  folded\n  text\n"),
  });
}
