import { PathExt } from '@jupyterlab/coreutils';
import { fileIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Blocks } from '../cards/blocks';
import type { Connection } from '../client/connection';
import { explain } from '../parts/attempt';
import { TextButton } from '../parts/buttons';
import { Failure, Muted } from '../parts/notice';
import { ClosablePanel } from '../parts/panel';
import { useValue } from '../parts/value';
import type { Preview } from '../wire';
import { LogView } from './log';

const LOG = /^\.ds\/bash_exec\/([^/]+)\/log\.txt$/;

/** One log or file of a quest, read through the quest's own routes. */
export class FileViewer extends ClosablePanel {
  private static count = 0;
  readonly job: string | undefined;

  constructor(
    readonly connection: Connection,
    readonly uid: string,
    readonly path: string
  ) {
    super('ds-Viewer');
    this.job = LOG.exec(path)?.[1];
    this.id = `ds-jupyter-file-${FileViewer.count++}`;
    this.title.icon = fileIcon;
    this.title.label = this.job ? `Log of ${this.job}` : PathExt.basename(path);
    this.title.caption = path;
  }

  protected render(): React.ReactElement {
    return <Viewer viewer={this} />;
  }
}

function Viewer({ viewer }: { viewer: FileViewer }): React.ReactElement {
  const { connection, uid, path, job } = viewer;
  const shown = useValue(viewer.shown);
  const name = job ? `${job}.log` : PathExt.basename(path);
  return (
    <>
      <div className="ds-Row">
        <h2 title={path}>{viewer.title.label}</h2>
        <TextButton onClick={() => connection.host.download(uid, { name, file: path, text: '' })}>Download</TextButton>
      </div>
      {job ? <LogView api={connection.api} quest={uid} path={path} shown={shown} /> : <FileView viewer={viewer} />}
    </>
  );
}

function FileView({ viewer: { connection, uid, path } }: { viewer: FileViewer }): React.ReactElement {
  const [preview, setPreview] = React.useState<Preview | string>('');
  React.useEffect(() => {
    connection.api.preview(uid, path).then(setPreview, (error: unknown) => setPreview(explain(error)));
  }, [connection, uid, path]);
  if (typeof preview === 'string') return preview ? <Failure text={preview} /> : <Muted text="Loading…" />;
  return (
    <div className="ds-Viewer-file ds-Page ds-Stack">
      <span className="ds-Muted">
        {preview.size}, at {path} in the quest’s folder
      </span>
      <Blocks blocks={preview.blocks} />
    </div>
  );
}
