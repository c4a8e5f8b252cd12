"""Each pair is a call in Python and the same in JavaScript. Given "python", this makes the first of each."""

import datetime
import re

from arg_sdk import *

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="4"/>'
PAIRS = [
    ("fs.write('d/a.txt', 'één\\r\\n2', create_only=True)['revision']", "(await fs.write('d/a.txt', 'één\\r\\n2', {createOnly: true})).revision"),
    ("fs.append('d/a.txt', '\\n3')['path']", "(await fs.append('d/a.txt', '\\n3')).path"),
    ("fs.read('d/a.txt', encoding='base64')", "fs.read('d/a.txt', {encoding: 'base64'})"),
    ("list(fs.read_bytes('d/a.txt', offset=-2))", "[...await fs.readBytes('d/a.txt', {offset: -2})]"),
    ("fs.read_file('d/a.txt')", "fs.readFile('d/a.txt')"),
    ("fs.read_many(['d/a.txt', 'no'])", "fs.readMany(['d/a.txt', 'no'])"),
    ("fs.stream('d/a.txt').lines()", "[...(await fs.stream('d/a.txt')).lines()]"),
    ("fs.write_json('j.json', {'a': [1, None]})['revision']", "(await fs.writeJSON('j.json', {a: [1, null]})).revision"),
    ("fs.edit_json('j.json', '/a/-', True)['revision']", "(await fs.editJSON('j.json', '/a/-', true)).revision"),
    ("fs.read_json('j.json')", "fs.readJSON('j.json')"),
    ("fs.write_many([{'path': 'b', 'content': b'aa'}, {'path': 'j.json', 'content': None}])['files']", "(await fs.writeMany([{path: 'b', content: 'aa'}, {path: 'j.json', content: null}])).files"),
    ("fs.edit('b', 'a', 'c', replace_all=True)['replacements']", "(await fs.edit('b', 'a', 'c', {replaceAll: true})).replacements"),
    ("fs.edit_many([{'path': 'b', 'old': 'cc', 'new': 'x\\n'}])['files']", "(await fs.editMany([{path: 'b', old: 'cc', new: 'x\\n'}])).files"),
    ("fs.apply_patch(diff.unified('x\\n', 'Y\\n', path='b'))['files']", "(await fs.applyPatch(diff.unified('x\\n', 'Y\\n', {path: 'b'}))).files"),
    ("fs.search(re.compile('^y', re.I))", "fs.search(/^y/i)"),
    ("fs.mkdir('e/f')['path'], fs.copy('b', 'c')['path'], fs.move('c', 'e/c')['path']", "[(await fs.mkdir('e/f')).path, (await fs.copy('b', 'c')).path, (await fs.move('c', 'e/c')).path]"),
    ("fs.move_many([{'from': 'b', 'to': 'e/b'}])['files']", "(await fs.moveMany([{from: 'b', to: 'e/b'}])).files"),
    ("fs.glob('**/*', exclude='*.txt'), fs.exists('b'), fs.info('b')", "[await fs.glob('**/*', {exclude: '*.txt'}), await fs.exists('b'), await fs.info('b')]"),
    ("[it['name'] for it in fs.list('e') + fs.info_many(['d'])]", "[...await fs.list('e'), ...await fs.infoMany(['d'])].map((it) => it.name)"),
    ("fs.remove('e', recursive=True)['path']", "(await fs.remove('e', {recursive: true})).path"),
    ("tools.workspace_read(path='d/a.txt')", "tools.workspace_read({path: 'd/a.txt'})"),
    ("actions.run('workspace_read', {'path': 'no'})['error']", "(await actions.run('workspace_read', {path: 'no'})).error"),
    ("[it['action_id'] for it in actions.run_batch([{'action_id': 'workspace_list'}])['results']]", "(await actions.runBatch([{actionId: 'workspace_list'}])).results.map((it) => it.actionId)"),
    ("actions.get_run(actions.list_runs()[0]['run_id'])['status']", "(await actions.getRun((await actions.listRuns())[0].runId)).status"),
    ("actions.list(query='undo'), actions.describe('finish')['input_schema']", "[await actions.list({query: 'undo'}), await actions.schema('finish')]"),
    ("auth.principal()", "auth.principal()"),
    ("code.run('cat', cwd='d', stdin='in', timeout_sec=9)['stdout']", "(await code.run('cat', {cwd: 'd', stdin: 'in', timeoutSec: 9})).stdout"),
    ("store.set('k', [None]), store.get('k'), store.list(), store.delete('k')", "[await store.set('k', [null]) ?? null, await store.get('k'), await store.list(), await store.delete('k')]"),
    ("turn.todo([{'text': 'a'}])['open'], turn.save_notes('n'), turn.list_locks()", "[(await turn.todo([{text: 'a'}])).open, await turn.saveNotes('n'), await turn.listLocks()]"),
    ("chat.get(chat.create(title='t'))['title'], len(chat.list()), servers.list()", "[(await chat.get(await chat.create({title: 't'}))).title, (await chat.list()).length, await servers.list()]"),
    ("csv.parse(b'\\xef\\xbb\\xbfa;b\\r\\n1;2\\r\\n'), csv.rows('x\\n1,2', header=False, skip_rows=1)", "[csv.parse('a;b\\n1;2'), [...csv.rows('x\\n1,2', {header: false, skipRows: 1})]]"),
    ("csv.stringify([{'a': '=1', 'b': None}, {'b': 2.5, 'c': [1]}])", "csv.stringify([{a: '=1', b: null}, {b: 2.5, c: [1]}])"),
    ("xlsx.read(xlsx.write([{'rows': [{'d': datetime.date(2026, 5, 1), 'n': 3, 't': '=1'}]}]))", "xlsx.read(xlsx.write([{rows: [{d: new Date('2026-05-01'), n: 3, t: '=1'}]}]))"),
    ("fs.write('a.xlsx', xlsx.write([{'rows': [['cell']]}])) and documents.read('a.xlsx', start_page=1)", "fs.write('a.xlsx', xlsx.write([{rows: [['cell']]}])).then(() => documents.read('a.xlsx', {startPage: 1}))"),
    ("(db := sqlite.open()).insert('t', [{'n': '1'}]), db.run('insert into t values (?)', 2)['last_insert_rowid'], sqlite.open(db.export()).query('select * from t where n > :n', {'n': 0})", "((db) => [db.insert('t', [{n: '1'}]), db.run('insert into t values (?)', 2).lastInsertRowid, sqlite.open(db.export()).query('select * from t where n > :n', {n: 0})])(sqlite.open())"),
    ("yaml.parse(yaml.stringify({'a': [1, 'no']})), yaml.parse_all('1\\n---\\n2'), toml.parse(toml.stringify({'a': {'b': 1.5}}))", "[yaml.parse(yaml.stringify({a: [1, 'no']})), yaml.parseAll('1\\n---\\n2'), toml.parse(toml.stringify({a: {b: 1.5}}))]"),
    ("xml.parse(xml.stringify({'name': 'a', 'attributes': {'n': 1}, 'children': ['<', {'name': 'b'}]}))", "xml.parse(xml.stringify({name: 'a', attributes: {n: 1}, children: ['<', {name: 'b'}]}))"),
    ("html.select('<p>a', 'p'), html.tables('<table><td>1'), html.to_markdown(html.from_markdown('# a'))", "[html.select('<p>a', 'p'), html.tables('<table><td>1'), html.toMarkdown(html.fromMarkdown('# a'))]"),
    ("zip.list(zip.write(tar.read(gzip.compress(tar.write([{'path': 'a', 'content': 'x'}])), paths=['a'])))", "zip.list(zip.write(tar.read(gzip.compress(tar.write([{path: 'a', content: 'x'}])), {paths: ['a']})))"),
    (f"image.info(image.convert(image.from_svg('{SVG}'), width=2, crop={{'width': 4, 'height': 4}}, format='gif'))", f"image.info(image.convert(image.fromSvg('{SVG}'), {{width: 2, crop: {{width: 4, height: 4}}, format: 'gif'}}))"),
    ("path.join('a/', '../b', 'c.d'), path.parse('/a/b.c'), path.relative('a', 'b'), path.dirname('a'), path.matches_glob('a/b', '**/b')", "[path.join('a/', '../b', 'c.d'), path.parse('/a/b.c'), path.relative('a', 'b'), path.dirname('a'), path.matchesGlob('a/b', '**/b')]"),
]  # fmt: skip

names = {**globals(), "datetime": datetime, "re": re}
if input == "python":
    result = [eval(ours, names) for ours, _ in PAIRS]
else:
    result = "return [" + ", ".join(f"await ({theirs})" for _, theirs in PAIRS) + "]"
result
