import * as React from 'react';

import type { Picture, Pictures } from '../wire';

/** Any other address would let a notebook make requests just by being opened. */
const EMBEDDED_IMAGE = /^data:image\/[a-z0-9.+-]+;base64,/;

export function PicturesView({ block }: { block: Pictures }): React.ReactElement {
  return (
    <div className="ds-Pictures">
      {block.pictures.map((picture, index) => (
        <PictureView key={index} picture={picture} />
      ))}
    </div>
  );
}

/** Inside an <img>, an SVG runs no script and loads nothing. */
function PictureView({ picture: { source, caption } }: { picture: Picture }): React.ReactElement {
  return (
    <figure className="ds-Picture">
      {EMBEDDED_IMAGE.test(source) ? <img src={source} alt={caption} /> : 'This picture cannot be shown.'}
      {caption && <figcaption>{caption}</figcaption>}
    </figure>
  );
}
