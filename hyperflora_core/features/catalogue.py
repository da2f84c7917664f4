"""The vegetation indices that are known by name, and ready sets of them."""

from __future__ import annotations

from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    formula: str
    source: str


_MEADOW = "as printed in the alpine meadow study"
_LIGHT = "ours, on the eight wavelengths of the Antarctic study"
_TRIANGLE = "(1.2*(R800-R550)-2.5*(R670-R550))"
_TCARI = "3*((R700-R670)-0.2*(R700-R550)*R700/R670)"
_OSAVI = "1.16*(R800-R670)/(R800+R670+0.16)"
_STANDARD = (
    ("NDVI", "ND(800,670)", "Rouse 1974"),
    ("SR", "R800/R670", "Jordan 1969"),
    ("DVI", "R800-R670", "Tucker 1979, unconfirmed"),
    ("RDVI", "(R800-R670)/sqrt(R800+R670)", "Roujean & Breon 1995"),
    ("MSR", "(R800/R670-1)/sqrt(R800/R670+1)", "Chen 1996"),
    ("SAVI", "1.5*(R800-R670)/(R800+R670+0.5)", "Huete 1988"),
    ("OSAVI", _OSAVI, "Rondeaux 1996"),
    ("MSAVI", "0.5*(2*R800+1-sqrt((2*R800+1)^2-8*(R800-R670)))", "Qi 1994"),
    ("EVI", "2.5*(R800-R670)/(R800+6*R670-7.5*R480+1)", "Huete 1997"),
    ("EVI2", "2.5*(R800-R670)/(R800+2.4*R670+1)", "Jiang 2008"),
    ("WDRVI", "(0.1*R800-R670)/(0.1*R800+R670)", "Gitelson 2004, unconfirmed"),
    ("GNDVI", "ND(800,550)", "Gitelson 1996"),
    ("TVI", "0.5*(120*(R750-R550)-200*(R670-R550))", "Broge & Leblanc 2000"),
    ("MTVI1", f"1.2*{_TRIANGLE}", "Haboudane 2004"),
    ("MTVI2", f"1.5*{_TRIANGLE}/sqrt((2*R800+1)^2-(6*R800-5*sqrt(R670))-0.5)", "Haboudane 2004"),
    ("MCARI", "((R700-R670)-0.2*(R700-R550))*R700/R670", "Daughtry 2000"),
    ("TCARI", _TCARI, "Haboudane 2002"),
    ("TCARI/OSAVI", f"{_TCARI}/({_OSAVI})", "Haboudane 2002"),
    ("MTCI", "(R754-R709)/(R709-R681)", "Dash & Curran 2004"),
    ("NDRE", "ND(790,720)", "Barnes 2000"),
    ("NDVI705", "ND(750,705)", "Gitelson & Merzlyak 1994"),
    ("mND705", "(R750-R705)/(R750+R705-2*R445)", "Sims & Gamon 2002"),
    ("mSR705", "(R750-R445)/(R705-R445)", "Sims & Gamon 2002"),
    ("CIre", "R780/R710-1", "Gitelson 2003"),
    ("CIgreen", "R800/R550-1", "Gitelson 2003"),
    ("VOG1", "R740/R720", "Vogelmann 1993"),
    ("VOG2", "(R734-R747)/(R715+R726)", "Vogelmann 1993"),
    ("GM1", "R750/R550", "Gitelson & Merzlyak 1997"),
    ("GM2", "R750/R700", "Gitelson & Merzlyak 1997"),
    ("ZM", "R750/R710", "Zarco-Tejada & Miller 1999"),
    ("Maccioni", "(R780-R710)/(R780-R680)", "Maccioni 2001"),
    ("Datt4", "R672/(R550*R708)", "Datt 1998"),
    ("Carter1", "R695/R420", "Carter 1994"),
    ("Carter2", "R695/R760", "Carter 1994"),
    ("REP", "700+40*((R670+R780)/2-R700)/(R740-R700)", "Guyot & Baret 1988"),
    ("RVSI", "(R714+R752)/2-R733", "Merton & Huntington 1999"),
    ("PSSRa", "R800/R680", "Blackburn 1998"),
    ("PSSRb", "R800/R635", "Blackburn 1998"),
    ("PSSRc", "R800/R470", "Blackburn 1998"),
    ("PSNDa", "ND(800,680)", "Blackburn 1998"),
    ("PSNDb", "ND(800,635)", "Blackburn 1998"),
    ("PSNDc", "ND(800,470)", "Blackburn 1998"),
    ("RARSa", "R675/R700", "Chappelle 1992"),
    ("SIPI", "(R800-R445)/(R800-R680)", "Peñuelas 1995"),
    ("PSRI", "(R678-R500)/R750", "Merzlyak 1999"),
    ("NPCI", "ND(680,430)", "Peñuelas 1994"),
    ("SRPI", "R430/R680", "Peñuelas 1995"),
    ("NPQI", "ND(415,435)", "Barnes 1992, unconfirmed"),
    ("PRI", "ND(531,570)", "Gamon 1992"),
    ("PhRI", "ND(550,531)", "Gamon 1992, unconfirmed"),
    ("CRI1", "1/R510-1/R550", "Gitelson 2002"),
    ("CRI2", "1/R510-1/R700", "Gitelson 2002"),
    ("ARI1", "1/R550-1/R700", "Gitelson 2001"),
    ("ARI2", "R800*(1/R550-1/R700)", "Gitelson 2001, 2006"),
    ("GI", "R554/R677", "Smith 1995"),
    ("BGI", "R450/R550", "Zarco-Tejada 2005"),
    ("LIC2", "R440/R690", "Lichtenthaler 1996"),
    ("RGRI", "R670/R560", "Gamon & Surfus 1999"),
    ("VIgreen", "ND(550,670)", "Gitelson 2002"),
    ("VARI", "(R550-R670)/(R550+R670-R480)", "Gitelson 2002"),
    ("GLI", "(2*R530-R670-R480)/(2*R530+R670+R480)", "Louhaichi 2001"),
    ("TGI", "-0.5*(190*(R670-R550)-120*(R670-R480))", "Hunt 2013"),
    ("PPR", "ND(550,450)", "Metternicht 2003"),
    ("NRI", "ND(570,670)", "attributions conflict"),
    ("CI", "(R670-R450)/R670", "Escadafal 1994, unconfirmed"),
    ("IF", "(2*R670-R550-R450)/(R550-R450)", "Escadafal 1994"),
    ("WBI", "R900/R970", "Peñuelas 1997"),
    ("NDWI", "ND(860,1240)", "Gao 1996"),
    ("MSI", "R1600/R820", "Hunt & Rock 1989"),
    ("NDII", "ND(819,1649)", "Hardisky 1983"),
    ("NDNI", "ND(log(1/R1510),log(1/R1680))", "Serrano 2002"),
    ("NDLI", "ND(log(1/R1754),log(1/R1680))", "Serrano 2002"),
    ("CAI", "0.5*(R2000+R2200)-R2100", "Nagler 2003"),
)
_VARIANTS = (
    ("VARI_meadow", "(R550-R670)/(R550+R670-R450)", _MEADOW),
    ("SIPI_meadow", "(R800-R445)/(R800+R680)", _MEADOW),
    ("NCPI_meadow", "ND(670,450)", _MEADOW),
    ("GLI_meadow", "(2*R550-R670-R450)/(2*R550+R670+R450)", _MEADOW),
    ("GI_meadow", "R554/R667", _MEADOW),
    ("NDVI_light", "ND(888,678)", _LIGHT),
    ("GNDVI_light", "ND(888,560)", _LIGHT),
    ("NDRE_light", "ND(888,740)", _LIGHT),
    ("RNDVI_light", "ND(740,678)", _LIGHT),
    ("SAVI_light", "1.5*(R888-R678)/(R888+R678+0.5)", _LIGHT),
    ("RARS_light", "R678/R655", _LIGHT),
    ("RGRI_light", "R655/R560", _LIGHT),
    ("GLI_light", "(2*R560-R655-R480)/(2*R560+R655+R480)", _LIGHT),
    ("PSRI_light", "(R678-R480)/R740", _LIGHT),
    ("NPCI_light", "ND(678,404)", _LIGHT),
    ("CRI_light", "1/R480-1/R560", _LIGHT),
    ("WBI_light", "R888/R920", _LIGHT),
)
CATALOGUE = {row[0]: Entry(*row) for row in (*_STANDARD, *_VARIANTS)}
ALIASES = {
    "RVI": "SR",
    "MCARI1": "MTVI1",
    "MCARI2": "MTVI2",
    "RNDVI": "NDVI705",
    "NGRDI": "VIgreen",
    "WI": "WBI",
}


class IndexSet(NamedTuple):
    title: str
    names: str


SETS = {
    "common": IndexSet("Common", "NDVI GNDVI NDRE SAVI EVI MTCI PRI PSRI ARI1 WBI"),
    "red-edge": IndexSet(
        "Red edge, after the desert steppe study",
        "NDVI CIre NDRE NDVI705 MTCI GNDVI DVI SR SAVI EVI OSAVI MSAVI RDVI MSR TVI MCARI",
    ),
    "meadow": IndexSet(
        "Alpine meadow, as printed in that study",
        "VARI_meadow CI IF RARSa PRI PhRI SIPI_meadow NCPI_meadow NRI PPR GLI_meadow GI_meadow "
        "NDVI",
    ),
    "moss-lichen": IndexSet(
        "Moss and lichen, after the Antarctic study",
        "NDVI GNDVI SR EVI MSAVI OSAVI NDRE NDVI705 mND705 mSR705 MTCI CIre VOG1 MCARI TCARI SIPI "
        "PSRI NPCI PRI CRI1 CRI2 ARI1 ARI2 RGRI VIgreen GLI TGI WBI",
    ),
    "moss-lichen-light": IndexSet(
        "Moss and lichen from eight wavelengths",
        " ".join(name for name, _, source in _VARIANTS if source == _LIGHT),
    ),
    "all": IndexSet("All standard indices", " ".join(row[0] for row in _STANDARD)),
}
