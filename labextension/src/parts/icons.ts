import { LabIcon } from '@jupyterlab/ui-components';

/** The class lets the theme colour it. */
function icon(name: string, path: string): LabIcon {
  const shape = `<path class="jp-icon3 jp-icon-selectable" fill="#616161" fill-rule="evenodd" d="${path}"/>`;
  const svgstr = `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">${shape}</svg>`;
  return new LabIcon({ name: `ds-jupyter:${name}`, svgstr });
}

export const questIcon = icon(
  'quest',
  'M8 2h8v2h-1v5l6.2 10.4A1.7 1.7 0 0 1 19.7 22H4.3a1.7 1.7 0 0 1-1.5-2.6L9 9V4H8zm3 2v5.6L8.4 14h7.2L13 9.6V4z'
);

/** JupyterLab 4.4 exports none. */
export const pauseIcon = icon('pause', 'M6 5h4v14H6zm8 0h4v14h-4z');
