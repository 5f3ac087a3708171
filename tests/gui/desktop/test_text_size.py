from PySide6.QtGui import QFontInfo
from PySide6.QtWidgets import QTableView

from csb_engine.persistence.preset_loader import load_preset


def select_text_size(gui, size):
    menu = next(a.menu() for a in gui.window.menus.view_menu.actions() if a.text() == "Te&xt Size")
    next(action for action in menu.actions() if size in action.text()).trigger()
    gui.wait_for_redraw()


def get_font_pixel_size(widget):
    return QFontInfo(widget.font()).pixelSize()


def test_large_text_fits_a_small_screen_and_persists(gui):
    gui.open_experiment(load_preset("paper-arms"), runs=5, horizon=2000)
    gui.run_experiment()
    normal_size, canvas = (
        get_font_pixel_size(gui.arm_table),
        gui.results_view.curves_page.cards[0].canvas,
    )
    select_text_size(gui, "150%")
    assert (
        get_font_pixel_size(gui.arm_table)
        == get_font_pixel_size(gui.results_view.curves_page.summary_view)
        == round(1.5 * normal_size)
    )
    assert canvas.transform().m11() > 1.4
    for page in gui.results_view.pages:
        gui.window.show_page(page)
        gui.wait_for_redraw()
        if page == "compare":
            gui.wait_until(lambda: gui.results_view.compare_page.table_view.table.rows)
        assert gui.window.size().toTuple() == (1280, 720)
        for table in gui.window.findChildren(QTableView):
            assert not table.horizontalScrollBar().isVisible(), table.accessibleName()
            assert table.verticalHeader().defaultSectionSize() > table.fontMetrics().height()
    assert not gui.window.parameters_panel.horizontalScrollBar().isVisible()
    gui.launch_window()
    assert get_font_pixel_size(gui.arm_table) == round(1.5 * normal_size)
    select_text_size(gui, "100%")
    assert get_font_pixel_size(gui.arm_table) == normal_size
    assert gui.results_view.curves_page.cards[0].canvas.transform().isIdentity()


def test_the_largest_text_leaves_the_parameters_unscrolled_in_a_small_window(gui):
    gui.open_experiment(load_preset("paper-arms"))
    gui.window.resize(1276, 688)
    select_text_size(gui, "150%")
    scroll_bar = gui.window.parameters_panel.verticalScrollBar()
    gui.process_events()
    gui.wait_until(lambda: scroll_bar.maximum() == 0)
    assert gui.window.height() == 688
