extension Markup {
    /// The outcomes' colours stay apart for readers who confuse red with green.
    static let style: Markup = """
        :root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2230;--soft:#5a6475;--line:#e2e5eb;\
        --passed:#13734b;--failed:#b9281e;--incomplete:#8f5b00}
        @media screen and (prefers-color-scheme:dark){:root{--page:#12151b;--card:#1b2029;--ink:#e8ebf0;--soft:#9ba5b5;\
        --line:#2e3542;--passed:#4cc793;--failed:#ff8378;--incomplete:#eab54f}}
        *{box-sizing:border-box;print-color-adjust:exact}
        body{margin:0;background:var(--page);color:var(--ink);font:15px/1.5 -apple-system,Inter,"Segoe UI",system-ui,sans-serif;\
        font-variant-numeric:tabular-nums;overflow-wrap:anywhere}
        main{max-width:1060px;margin:auto;padding:28px 20px;display:grid;gap:14px;grid-template-columns:minmax(0,1fr)}
        h1{margin:0;font-size:26px;letter-spacing:-.02em}h2{margin:0 0 8px;font-size:16px}p{margin:0}
        .aside,small{color:var(--soft);font-size:13px}section>.aside{margin-top:8px}
        section,.tiles div,.note{background:var(--card);border:1px solid var(--line);border-radius:10px;padding:16px 18px}
        .passed{--tone:var(--passed)}.failed{--tone:var(--failed)}.incomplete{--tone:var(--incomplete)}.none{--tone:var(--soft)}
        .result{display:flex;flex-wrap:wrap;gap:4px 22px;align-items:center;padding:18px 22px;border-radius:10px;\
        border:1px solid var(--tone);background:color-mix(in srgb,var(--tone) 9%,var(--card))}
        .result>b{font-size:28px;color:var(--tone)}.result p{flex:1 1 320px;font-size:17px}.result small{display:block}
        .tiles{display:grid;gap:10px;grid-template-columns:repeat(auto-fit,minmax(150px,1fr))}.tiles div{padding:12px 14px}
        .tiles b{display:block;font-size:21px;color:var(--tone)}.tiles span{display:block;font-weight:600}
        .tiles small{display:block;font-size:12px;line-height:1.35}
        .tiles span::first-letter,th::first-letter,summary b::first-letter{text-transform:uppercase}
        .tiles .caveat{border-color:var(--tone);background:color-mix(in srgb,var(--tone) 9%,var(--card))}
        ul{margin:0;padding-left:18px;font-size:14px}.timeline{overflow-wrap:normal}.timeline td:not(:last-child){white-space:nowrap}
        .note{padding:10px 18px;border-color:var(--incomplete)}
        .pair{display:grid;gap:14px;grid-template-columns:repeat(auto-fit,minmax(min(400px,100%),1fr))}
        .accepted{--fill:#3577c9}.applied{--fill:#a3bfe0}.unverified{--fill:#e5ae36}.invalid{--fill:#8b7bb8}.rejected{--fill:#d1432f}
        svg{display:block;width:100%}svg rect{fill:var(--fill)}svg line{stroke:var(--line)}svg text{fill:var(--soft);font-size:12px}
        svg g:hover{opacity:.75}i{background:var(--fill)}
        .legend{display:flex;flex-wrap:wrap;gap:2px 18px;margin-bottom:10px;font-size:13px;color:var(--soft)}
        .legend i{display:inline-block;width:10px;height:10px;margin-right:6px;border-radius:2px}
        .bars{display:grid;grid-template-columns:fit-content(45%) 1fr auto;gap:6px 12px;align-items:center;font-size:13px}
        .bars div{display:flex;height:14px;border-radius:3px;overflow:hidden}.bars i{min-width:2px}.bars small{font-size:11px;margin-left:4px}
        .shares div{background:var(--line)}.bars b{font-weight:500;text-align:right;white-space:nowrap}
        .scroll{overflow-x:auto}table{width:100%;border-collapse:collapse;font-size:13px}
        th,td{padding:5px 10px;text-align:left;vertical-align:top;border-bottom:1px solid var(--line)}
        th{color:var(--soft);font-weight:500;white-space:nowrap}tbody tr:last-child>*{border:0}
        .number,.changes th:first-child{text-align:right;white-space:nowrap}.parts td:nth-child(2){white-space:nowrap}
        .changes,.parts{overflow-wrap:normal}.parts code{font-size:11px}.sides{table-layout:fixed}.sides thead th:first-child{width:18%}
        .sides tbody th{white-space:normal}.sides tbody th::first-letter{text-transform:none}
        .differs>*{background:color-mix(in srgb,var(--failed) 11%,var(--card));color:var(--ink);font-weight:600}
        details+details{border-top:1px solid var(--line)}summary{padding:6px 0;cursor:pointer}summary b{display:inline-block}
        mark{padding:1px 8px;border-radius:9px;font-size:12px;color:var(--incomplete);\
        background:color-mix(in srgb,var(--incomplete) 13%,var(--card))}
        code,pre{font:12.5px/1.5 ui-monospace,Menlo,Consolas,monospace}
        pre{padding:12px;background:var(--page);border-radius:6px;white-space:pre-wrap}
        dl{display:grid;grid-template-columns:max-content 1fr;gap:4px 22px;margin:0;font-size:14px}dt{color:var(--soft)}dd{margin:0}
        @media print{body{background:none}main{padding:0}section{break-inside:avoid}}
        """
}
